"""Stable Diffusion's VAE decoder and UNet, with and without `accelerate` and `torch.compile`.

Each variant has a process, so that they compile at once. They use the device one at a time, and are
timed only when all are ready. The weights are seeded; it needs `diffusers`, and downloads nothing.
"""

import argparse
import dataclasses
import sys
import time
from collections.abc import Callable
from typing import Any

import opwright.torch
import torch
from architectures import unet, vae_decoder
from turns import Turns, longest_kernels, milliseconds, run_together

REPEATS = 21
# A process has slept until its turn, and so have the clocks of its core and of the GPU.
WARM_UPS = 10


@dataclasses.dataclass(frozen=True)
class Variant:
    model: str
    pixels: int
    accelerated: bool
    compiled: bool
    channels_last: bool = False

    def __str__(self) -> str:
        parts = [f"{self.model} {self.pixels}", "compiled" if self.compiled else "eager"]
        parts += ["channels last"] * self.channels_last + ["accelerated"] * self.accelerated
        return ", ".join(parts)

    @property
    def baseline(self) -> "Variant":
        return Variant(self.model, self.pixels, accelerated=False, compiled=False)


@dataclasses.dataclass
class Result:
    set_up_seconds: float
    milliseconds: float
    output: Any
    graph_milliseconds: float | None = None
    float32_output: Any = None
    notes: str = ""


def build(variant: Variant) -> tuple[torch.nn.Module, list[torch.Tensor]]:
    side = variant.pixels // 8
    if variant.model == "vae":
        return vae_decoder(), [torch.randn(1, 4, side, side)]
    return unet(), [torch.randn(2, 4, side, side), torch.tensor(500.0), torch.randn(2, 77, 768)]


def call(model: Callable[..., Any], inputs: list[torch.Tensor]) -> Any:
    output = model(*inputs)
    return getattr(output, "sample", output)


def set_up(model: Any, inputs: list[torch.Tensor], compiled: bool, turn: Any) -> tuple[Any, float]:
    """The first call. It chooses kernels by timing them, so it must have the device to itself."""
    waits: list[float] = []

    def take_turn() -> None:
        if not waits:
            asked = time.perf_counter()
            turn.acquire()
            waits.append(time.perf_counter() - asked)

    def inductor_then_wait(graph: torch.fx.GraphModule, examples: list[Any]) -> Any:
        compiled_graph = torch._inductor.compile(graph, examples)
        take_turn()
        return compiled_graph

    start = time.perf_counter()
    if compiled:
        model = torch.compile(model, backend=inductor_then_wait, fullgraph=True)
    else:
        take_turn()
    try:
        call(model, inputs).cpu()
    finally:
        if waits:
            turn.release()
    return model, time.perf_counter() - start - waits[0]


@torch.no_grad()
def measure(variant: Variant, options: argparse.Namespace, turns: Turns) -> Result:
    device = options.device
    dtype = torch.float16 if device == "cuda" else torch.float32
    torch.backends.cudnn.benchmark = True
    torch.manual_seed(0)
    with turns.getting_ready():
        with torch.device(device):
            module, inputs = build(variant)
        module, inputs = module.eval().to(dtype), [x.to(dtype) for x in inputs]
        if variant.channels_last:
            module.to(memory_format=torch.channels_last)
        if variant.accelerated:
            opwright.torch.accelerate(module)
        model, seconds = set_up(module, inputs, variant.compiled, turns.lock)

    def run() -> Any:
        return call(model, inputs)

    with turns.lock:
        output = run().float().cpu().numpy()
        result = Result(seconds, milliseconds(run, device, WARM_UPS, REPEATS), output)
        if device == "cuda" and variant.model == "unet":  # Without one, it is bound by the host.
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                replayed = run()
            result.graph_milliseconds = milliseconds(graph.replay, device, WARM_UPS, REPEATS)
            result.output = replayed.float().cpu().numpy()
        print(f"{variant}: {result.milliseconds:.2f} ms", file=sys.stderr)
        if variant.accelerated and options.verbose:
            result.notes = str(opwright.torch.report(module))
            result.notes += longest_kernels(run) if device == "cuda" else ""
        if variant == variant.baseline:
            with torch.backends.cudnn.flags(enabled=True, benchmark=False, allow_tf32=False):
                exact = call(module.float(), [x.float() for x in inputs])
            result.float32_output = exact.cpu().numpy()
    return result


def print_table(results: dict[Variant, Result]) -> None:
    print(
        f"{'':44}{'ms':>9}{'speed-up':>10}{'in a graph':>12}{'speed-up':>10}{'set-up s':>10}  error"
    )
    for variant, result in results.items():
        eager = results[variant.baseline]
        in_graph = ""
        if result.graph_milliseconds and eager.graph_milliseconds:
            gain = eager.graph_milliseconds / result.graph_milliseconds
            in_graph = f"{result.graph_milliseconds:12.2f}{gain:10.2f}"
        error = abs(result.output - eager.float32_output).max() / abs(eager.float32_output).max()
        times = f"{result.milliseconds:9.2f}{eager.milliseconds / result.milliseconds:10.2f}"
        print(f"{variant!s:44}{times}{in_graph:22}{result.set_up_seconds:10.1f}  {error:.1e}")
    print("The error is the largest, against the eager model in float32, over its largest output.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--vae", type=int, nargs="*", default=[512, 1024], metavar="PIXELS")
    parser.add_argument("--unet", type=int, nargs="*", default=[512], metavar="PIXELS")
    parser.add_argument("--no-compile", action="store_true", help="leave out torch.compile")
    parser.add_argument("--verbose", action="store_true", help="list fusions and longest kernels")
    options = parser.parse_args()

    variants = [
        Variant(model, pixels, accelerated, compiled, channels_last)
        for model, sizes in (("vae", options.vae), ("unet", options.unet))
        for pixels in sizes
        for compiled in ([False] if model == "unet" or options.no_compile else [False, True])
        for channels_last in ([False, True] if model == "unet" else [False])
        for accelerated in (False, True)
    ]
    results = run_together(measure, variants, options)
    for variant, result in results.items():
        if result.notes:
            print(f"{variant}: {result.notes}\n")
    name = torch.cuda.get_device_name() if options.device == "cuda" else "the CPU"
    print(f"PyTorch {torch.__version__} on {name}")
    print_table(results)


if __name__ == "__main__":
    main()
