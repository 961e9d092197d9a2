"""RT-DETR and Deformable DETR from `transformers`, before and after their attention is replaced.

The weights are seeded, and nothing is downloaded. A GPU runs float16, and a CPU float32.
"""

import argparse
import copy
import functools
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import opwright.torch
import torch
import transformers
from side_by_side.timing import microseconds


class Logits(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: torch.Tensor) -> Any:
        return self.model(pixel_values=images).logits


def build(name: str) -> tuple[torch.nn.Module, tuple[int, int]]:
    """With a ResNet-50, and the size of its usual images."""
    torch.manual_seed(0)
    if name == "rt_detr":
        return transformers.RTDetrForObjectDetection(transformers.RTDetrConfig()), (640, 640)
    backbone = transformers.ResNetConfig(out_indices=[2, 3, 4])
    config = transformers.DeformableDetrConfig(backbone_config=backbone)
    return transformers.DeformableDetrForObjectDetection(config), (800, 1066)


def in_torch(model: torch.nn.Module, images: torch.Tensor) -> dict[str, Any]:
    changed = opwright.torch.accelerate(copy.deepcopy(model))
    changed(images)
    print(opwright.torch.report(changed))
    return {"before": functools.partial(model, images), "after": functools.partial(changed, images)}


def in_onnxruntime(model: torch.nn.Module, images: torch.Tensor) -> dict[str, Any]:
    from side_by_side import sessions

    options = sessions.session_options()
    options.register_custom_ops_library(opwright.onnxruntime_library())
    with tempfile.TemporaryDirectory() as folder:
        before, after = (str(Path(folder, f"{name}.onnx")) for name in ("before", "after"))
        torch.onnx.export(
            model, (images,), before, input_names=["images"], opset_version=18, dynamo=False
        )
        command = ["optimize", before, "-o", after, "--for", "onnxruntime"]
        subprocess.run([sys.executable, "-m", "opwright", *command], check=True)
        started = [sessions.start(path, options, images.device.type) for path in (before, after)]
    runs = [functools.partial(run, {"images": images}) for run in started]
    return dict(zip(("before", "after"), runs, strict=True))


def kernel_microseconds(run: Any) -> float:
    """How long the GPU is busy, which eager PyTorch's launches can hide."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        run()
        torch.cuda.synchronize()
    return float(sum(event.self_device_time_total for event in profile.key_averages()))


def prepare(name: str, batch: int, device: str, uses_onnxruntime: bool) -> dict[str, Any]:
    dtype = torch.float16 if device == "cuda" else torch.float32
    with torch.device(device):
        detector, sides = build(name)
    model = Logits(detector).eval().to(device, dtype)
    images = torch.randn(batch, 3, *sides, device=device, dtype=dtype)
    return (in_onnxruntime if uses_onnxruntime else in_torch)(model, images)


def report(runs: dict[str, Any], device: str) -> None:
    for run in [*runs.values()] * 3:
        run()
    for name, time in microseconds(runs, device, in_graph=False).items():
        print(f"{name:7} {time / 1000:.1f} ms")
    for name, run in runs.items() if device == "cuda" else ():
        print(f"{name:7} {kernel_microseconds(run) / 1000:.1f} ms in kernels")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=["rt_detr", "deformable_detr"])
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument(
        "--device", choices=["cpu", "cuda"], default="cuda" if torch.cuda.is_available() else "cpu"
    )
    parser.add_argument("--onnxruntime", action="store_true", help="there, not in PyTorch")
    options = parser.parse_args()
    torch.set_grad_enabled(False)
    report(
        prepare(options.model, options.batch, options.device, options.onnxruntime), options.device
    )


if __name__ == "__main__":
    main()
