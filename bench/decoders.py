"""Current VAE decoders and a 3D U-Net: eager, under `torch.compile`, and accelerated.

The weights are seeded; it needs `diffusers`, and downloads nothing. Each run has a process, so that
they compile at once. They use the device one at a time, and are timed only when all are ready.
"""

import argparse
import dataclasses
import statistics
import time
from typing import Any

import opwright.torch
import torch
from architectures import DECODERS, Size, VolumeUNet, decoder
from turns import Turns, longest_kernels, milliseconds, run_together

UNET = "unet3d"
MODES = ("eager", "compiled", "accelerated")
UNET_SIDES = {"tiny": 32, "short": 128, "full": 128}


@dataclasses.dataclass
class Result:
    set_up_seconds: float
    milliseconds: float
    peak_bytes: int
    output: Any
    float32_output: Any = None
    notes: str = ""


def build(name: str, size: Size) -> tuple[torch.nn.Module, torch.nn.Module, torch.Tensor]:
    """The model, the part of it that a user compiles, and its input."""
    if name == UNET:
        return (model := VolumeUNet()), model, torch.randn(1, 1, *[UNET_SIDES[size]] * 3)
    vae, latent = decoder(name, size)
    return vae, vae.decoder, latent


def call(model: Any, x: torch.Tensor) -> Any:
    return model.decode(x).sample if hasattr(model, "decode") else model(x)


@torch.no_grad()
def measure(run: tuple[str, str], options: argparse.Namespace, turns: Turns) -> Result:
    (name, mode), device = run, options.device
    is_gpu = device == "cuda"
    dtype = (torch.float16 if name == UNET else torch.bfloat16) if is_gpu else torch.float32
    torch.backends.cudnn.benchmark = True
    torch.manual_seed(0)
    with turns.getting_ready():
        with torch.device(device):
            model, part, x = build(name, options.size)
        model, x = torch.nn.Module.to(model.eval(), dtype), x.to(dtype)
        if mode == "compiled" or (mode == "accelerated" and options.channels_last):
            for weight in model.parameters():
                if weight.ndim >= 4:
                    weight.data = weight.data.movedim(1, -1).contiguous().movedim(-1, 1)
        if mode == "compiled":
            part.compile()
        elif mode == "accelerated":
            opwright.torch.accelerate(model)
        start = time.perf_counter()
        call(model, x).cpu()
        seconds = time.perf_counter() - start

    with turns.lock:
        if is_gpu:
            torch.cuda.reset_peak_memory_stats()
        taken = milliseconds(lambda: call(model, x), device, 1, options.repeats)
        peak = torch.cuda.max_memory_allocated() if is_gpu else 0
        result = Result(seconds, taken, peak, call(model, x).float().cpu().numpy())
        if mode == "accelerated" and options.verbose:
            result.notes = str(opwright.torch.report(model))
            result.notes += longest_kernels(lambda: call(model, x)) if is_gpu else ""
        if mode == "eager":
            with torch.backends.cudnn.flags(enabled=True, benchmark=False, allow_tf32=False):
                result.float32_output = call(model.float(), x.float()).cpu().numpy()
        torch.cuda.empty_cache()
    return result


def print_table(results: dict[tuple[str, str], Result], peer: str) -> None:
    print(f"{'':28}{'ms':>10}{'speed-up':>10}{'set-up s':>10}{'peak GB':>9}{'error':>10}")
    gains = []
    for (name, mode), result in results.items():
        exact = results[name, "eager"].float32_output
        error = (((result.output - exact) ** 2).mean() / (exact**2).mean()) ** 0.5
        gain = results[name, peer].milliseconds / result.milliseconds
        gains += [gain] if mode == "accelerated" and name != UNET else []
        costs = f"{result.set_up_seconds:10.1f}{result.peak_bytes / 1e9:9.2f}{error:10.1e}"
        print(f"{name + ', ' + mode:28}{result.milliseconds:10.1f}{gain:10.2f}{costs}")
    if gains:
        print(f"Geometric mean over the decoders: {statistics.geometric_mean(gains):.2f}")
    print(f"The speed-up is over {peer}. The error is the relative RMS, against eager in float32.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", nargs="+", choices=[*DECODERS, UNET], default=[*DECODERS, UNET])
    parser.add_argument("--size", choices=list(UNET_SIDES), default="short")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--no-compile", action="store_true", help="leave out torch.compile")
    parser.add_argument("--channels-last", action="store_true", help="store our weights so too")
    parser.add_argument("--verbose", action="store_true", help="list fusions and longest kernels")
    options = parser.parse_args()

    modes = [mode for mode in MODES if mode != "compiled" or not options.no_compile]
    results = run_together(
        measure, [(name, mode) for name in options.model for mode in modes], options
    )
    for (name, _), result in results.items():
        if result.notes:
            print(f"{name}: {result.notes}\n")
    name = torch.cuda.get_device_name() if options.device == "cuda" else "the CPU"
    print(f"PyTorch {torch.__version__} on {name}")
    print_table(results, "eager" if options.no_compile else "compiled")


if __name__ == "__main__":
    main()
