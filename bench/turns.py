"""Runs benchmarks of whole models in processes that set up at once, and are timed in turns."""

import concurrent.futures
import contextlib
import dataclasses
import multiprocessing
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import torch

RunT = TypeVar("RunT")
ResultT = TypeVar("ResultT")


@dataclasses.dataclass
class Turns:
    lock: Any  # Whoever holds it has the device.
    all_ready: Any

    @contextlib.contextmanager
    def getting_ready(self) -> Iterator[None]:
        """Waits for the others at its end, even after a failure."""
        try:
            yield
        finally:
            self.all_ready.wait()


def run_together(
    measure: Callable[[RunT, Any, Turns], ResultT], runs: Sequence[RunT], options: Any
) -> dict[RunT, ResultT]:
    context = multiprocessing.get_context("spawn")
    with (
        context.Manager() as manager,
        concurrent.futures.ProcessPoolExecutor(len(runs), context) as pool,
    ):
        turns = Turns(manager.Lock(), manager.Barrier(len(runs)))
        futures = {run: pool.submit(measure, run, options, turns) for run in runs}
        return {run: future.result() for run, future in futures.items()}


def milliseconds(run: Callable[[], object], device: str, warm_ups: int, repeats: int) -> float:
    times = []
    for _ in range(warm_ups + repeats):
        start = time.perf_counter()
        run()
        torch.get_device_module(device).synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[warm_ups:]) * 1e3


def longest_kernels(run: Callable[[], object]) -> str:
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        run()
        torch.cuda.synchronize()
    kernels = sorted(profile.key_averages(), key=lambda kernel: -kernel.device_time_total)[:16]
    return "".join(f"\n{k.device_time_total:8.0f} us {k.count:4} x {k.key[:140]}" for k in kernels)
