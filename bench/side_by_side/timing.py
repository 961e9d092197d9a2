"""The method of bench/README.md, for Python calls."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import torch

REPLAYS = 7
Round = Callable[[], Any]


def on_the_clock(work: Round) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1e6


def on_the_stream(work: Round) -> float:
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    work()
    stop.record()
    stop.synchronize()
    return float(start.elapsed_time(stop)) * 1e3


def captured(work: Round) -> Round:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    replay: Round = graph.replay
    return replay


def microseconds(rounds: dict[str, Round], device: str, in_graph: bool) -> dict[str, float]:
    """The median time of each round. They take turns, so that noise falls on all alike."""
    clock = on_the_stream if device == "cuda" else on_the_clock
    if in_graph:
        rounds = {name: captured(work) for name, work in rounds.items()}
    times: dict[str, list[float]] = {name: [] for name in rounds}
    for _ in range(1 + REPLAYS):
        for name, work in rounds.items():
            # Seven more of a round that takes a second would tell nothing new.
            if len(times[name]) < 2 or times[name][-1] < 100_000:
                times[name].append(clock(work))
    return {name: statistics.median(taken[1:]) for name, taken in times.items()}
