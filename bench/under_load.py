"""Times a float16 group norm beside PyTorch's, on its threads, while other processes keep busy."""

import argparse
import contextlib
import functools
import os
import subprocess
import sys
import time

import opwright
import torch
from torch.nn import functional

# Each with whether its channels are last.
PROBLEMS = [
    ((2, 320, 64, 64), True),
    ((16, 320, 64, 64), True),
    ((2, 1280, 32, 32), True),
    ((1, 512, 128, 128), True),
    ((1, 128, 256, 256), False),
]


def mean_milliseconds(x: torch.Tensor, seconds: float) -> list[float]:
    """PyTorch's and ours, in turns. It is the mean, since the waits are what is measured."""
    weight = x.new_ones(x.shape[1])
    norms = (functional.group_norm, opwright.group_norm)
    calls = [functools.partial(norm, x, 32, weight, weight) for norm in norms]
    for call in calls:
        call()
    totals, turns = [0.0, 0.0], 0
    while sum(totals) < seconds:
        turns += 1
        for contestant, call in enumerate(calls):
            start = time.perf_counter()
            call()
            totals[contestant] += time.perf_counter() - start
    return [total / turns * 1e3 for total in totals]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--busy", type=int, default=os.cpu_count(), help="how many processes")
    parser.add_argument("--seconds", type=float, default=4, help="for each problem")
    options = parser.parse_args()
    print(f"{'':36}{'PyTorch ms':>12}{'opwright ms':>12}{'ratio':>8}")
    with contextlib.ExitStack() as stack:
        for _ in range(options.busy):
            stack.callback(subprocess.Popen([sys.executable, "-c", "while True: pass"]).kill)
        for shape, is_last in PROBLEMS:
            layout = torch.channels_last if is_last else torch.contiguous_format
            x = torch.randn(shape).to(torch.float16, memory_format=layout)
            theirs, ours = mean_milliseconds(x, options.seconds)
            name = f"{shape}, channels {'last' if is_last else 'first'}"
            print(f"{name:36}{theirs:12.2f}{ours:12.2f}{theirs / ours:8.2f}")


if __name__ == "__main__":
    main()
