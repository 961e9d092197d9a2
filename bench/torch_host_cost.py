"""What one call costs the host in PyTorch, beside built-in operators, on tiny tensors."""

import argparse
import time
from collections.abc import Callable

import opwright
import opwright.torch
import torch
from torch.nn import functional

# Fewer than a GPU's launch queue holds, so that the host never waits for it.
CALLS = 200
ROUNDS = 50


def contestants(device: str) -> dict[str, Callable[[], object]]:
    x = torch.randn(1, 32, 4, 4, device=device)
    weight = torch.randn(32, device=device)
    row, indices = weight[:4], torch.arange(32, device=device)
    rois = torch.rand(1, 1, 4, device=device)
    ops = torch.ops.opwright
    return {
        "built-in group_norm": lambda: functional.group_norm(x, 2, weight, weight),
        "built-in layer_norm": lambda: functional.layer_norm(x, (4,), row, row),
        "built-in scatter_add": lambda: torch.scatter_add(weight, 0, indices, weight),
        "torch.ops GroupNorm": lambda: ops.GroupNorm.default(x, weight, weight, 2, 1e-5, 0, 0),
        "opwright.group_norm": lambda: opwright.group_norm(x, 2, weight, weight),
        "opwright.skip_group_norm": lambda: opwright.skip_group_norm(x, x, 2, weight, weight),
        "opwright.crop_and_resize": lambda: opwright.crop_and_resize(x, rois, (1, 1)),
        "opwright.scatter_elements": lambda: opwright.scatter_elements(
            weight, indices, weight, reduction="add"
        ),
    }


def microseconds(call: Callable[[], object], device: str) -> float:
    """The best round, since other processes only ever add time."""
    best = float("inf")
    for _ in range(ROUNDS):
        torch.get_device_module(device).synchronize()
        start = time.perf_counter()
        for _ in range(CALLS):
            call()
        best = min(best, time.perf_counter() - start)
    return best / CALLS * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    device = parser.parse_args().device
    torch.set_num_threads(1)
    print(f"PyTorch {torch.__version__} on {device}, in microseconds")
    print(f"{'':28}{'no_grad':>10}{'inference_mode':>16}")
    for name, call in contestants(device).items():
        with torch.no_grad():
            plain = microseconds(call, device)
        with torch.inference_mode():
            print(f"{name:28}{plain:10.1f}{microseconds(call, device):16.1f}")


if __name__ == "__main__":
    main()
