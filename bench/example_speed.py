"""The examples Snake, RmsNorm and SwiGlu beside `torch.compile`, all called from PyTorch.

Each operator and type has a process, so that they compile at once. They are timed one at a time,
when all are ready.
"""

import argparse
import concurrent.futures
import functools
import multiprocessing
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import opwright.torch
import torch
from side_by_side.timing import microseconds
from torch import Tensor
from torch.nn import functional

TYPES = ("float32", "float16", "bfloat16")
# Inputs take turns, so that the caches do not hold them, up to this many bytes or sets.
ROTATED_BYTES, MOST_SETS = 256 << 20, 64
# With MALLOC_MMAP_MAX_=0 and a huge MALLOC_TRIM_THRESHOLD_, no output then meets a page fault.
WARM_HEAP_BYTES = 2 << 30


class Problem(NamedTuple):
    rows: int
    width: int
    # The elements by which the input is off its allocation's alignment.
    offset: int = 0


PROBLEMS = {
    "small": Problem(64, 768),
    "small, odd": Problem(61, 771),
    "medium": Problem(1024, 4096),
    "large": Problem(16384, 4096),
    "large, narrow": Problem(524288, 128),
    "large, odd": Problem(16383, 4099),
    "large, offset": Problem(16384, 4096, 1),
}


def snake(x: Tensor) -> Tensor:
    return x + torch.sin(1.5 * x) ** 2 / 1.5


def rms_norm(x: Tensor, weight: Tensor) -> Tensor:
    wide = x.float()
    return (wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + 1e-6) * weight).to(x.dtype)


def swiglu(x: Tensor) -> Tensor:
    gate, up = x.chunk(2, -1)
    return functional.silu(gate) * up


EXAMPLES: dict[str, tuple[str, Callable[..., Tensor]]] = {
    "snake": ("Snake", snake),
    "rms_norm": ("RmsNorm", rms_norm),
    "swiglu": ("SwiGlu", swiglu),
}


def make_sets(
    example: str, problem: Problem, dtype: torch.dtype, device: str
) -> list[list[Tensor]]:
    rows = problem.rows // 4 if device == "cpu" and problem.rows > 4096 else problem.rows
    width = problem.width * (2 if example == "swiglu" else 1)
    count = max(min(ROTATED_BYTES // (rows * width * dtype.itemsize), MOST_SETS), 2)
    random = functools.partial(torch.randn, dtype=dtype, device=device)
    weights = [random(width)] if example == "rms_norm" else []
    return [
        [random(rows * width + problem.offset)[problem.offset :].view(rows, width), *weights]
        for _ in range(count)
    ]


def call_each(function: Callable[..., Tensor], sets: list[list[Tensor]]) -> list[Tensor]:
    return [function(*inputs) for inputs in sets]


@torch.no_grad()
def measure(
    example: str, dtype: str, options: Any, turn: Any, all_ready: Any
) -> dict[str, dict[str, float]]:
    name, formula = EXAMPLES[example]
    sets_of = functools.partial(
        make_sets, example, dtype=getattr(torch, dtype), device=options.device
    )
    try:
        opwright.torch.load_library(options.examples / example / f"lib{example}.so")
        ours = getattr(getattr(torch.ops, example), name).default
        compiled = torch.compile(formula, dynamic=False, fullgraph=True)
        # Dynamo would reuse the aligned problem's code for the offset one, and copy its input.
        separate = torch.compile(lambda *inputs: formula(*inputs), dynamic=False)
        peers = {label: separate if each.offset else compiled for label, each in PROBLEMS.items()}
        for label, problem in PROBLEMS.items():
            first = sets_of(problem)[0]
            torch.testing.assert_close(ours(*first), peers[label](*first), rtol=0.02, atol=0.02)
    finally:
        all_ready.wait()
    times = {}
    with turn:
        if options.device == "cpu":
            torch.ones(WARM_HEAP_BYTES, dtype=torch.uint8)
        for label, problem in PROBLEMS.items():
            sets = sets_of(problem)
            rounds: dict[str, Callable[[], Any]] = {
                "compiled": functools.partial(call_each, peers[label], sets),
                "opwright": functools.partial(call_each, ours, sets),
            }
            taken = microseconds(rounds, options.device, in_graph=options.device == "cuda")
            times[label] = {who: total / len(sets) for who, total in taken.items()}
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument(
        "--examples", type=Path, default="build/examples", help="their build folder"
    )
    parser.add_argument("--only", nargs="+", choices=EXAMPLES, default=list(EXAMPLES))
    options = parser.parse_args()
    examples = [each for each in options.only if each != "swiglu" or options.device == "cuda"]
    jobs = [(example, dtype) for example in examples for dtype in TYPES]

    context = multiprocessing.get_context("spawn")
    with (
        context.Manager() as manager,
        concurrent.futures.ProcessPoolExecutor(len(jobs), context) as pool,
    ):
        shared = options, manager.Lock(), manager.Barrier(len(jobs))
        futures = {job: pool.submit(measure, *job, *shared) for job in jobs}
        results = {job: future.result() for job, future in futures.items()}

    print(f"PyTorch {torch.__version__} on {options.device}: compiled / opwright, in microseconds")
    for example in examples:
        print(f"{example:16}" + "".join(f"{dtype:>28}" for dtype in TYPES))
        ratios = []
        for label in PROBLEMS:
            row = [results[example, dtype][label] for dtype in TYPES]
            ratios += [each["compiled"] / each["opwright"] for each in row]
            cells = (
                f"{t['compiled']:.1f} / {t['opwright']:.1f} = {t['compiled'] / t['opwright']:.2f}"
                for t in row
            )
            print(f"  {label:14}" + "".join(f"{cell:>28}" for cell in cells))
        print(f"  geometric mean {statistics.geometric_mean(ratios):.2f}, least {min(ratios):.2f}")


if __name__ == "__main__":
    main()
