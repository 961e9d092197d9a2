"""Each operator as PyTorch's own operators write it, and as opwright's function."""

import functools
from collections.abc import Callable
from typing import Any

import opwright
import torch
from torch.nn import functional

from . import detection
from .problems import Tensors, Workload, dtype_of, family, index_power, memory_format

Contestant = Callable[[Tensors], Any]
REDUCTIONS = {"add": "sum", "mul": "prod", "min": "amin", "max": "amax", "mean": "mean"}


def group_norm(line: Workload, given: Tensors) -> Any:
    x = given["x"]
    if "skip" in given:
        x = x + given["skip"]
    if "bias" in given:
        x = x + given["bias"].view(-1, *[1] * (x.ndim - 2))
    y = functional.group_norm(x, line["groups"], given["gamma"], given["beta"])
    if line.get("silu"):
        y = functional.silu(y)
    y = y.contiguous(memory_format=memory_format(line))
    return (y, x) if line.get("sum_output") else y


def crop_and_resize(line: Workload, given: Tensors) -> Any:
    """PyTorch has no such operator, so this gathers. It takes boxes inside the image only."""
    maps, rois = given["maps"], given["rois"]

    def taps(axis: int) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        last = maps.shape[2 + axis] - 1
        start, end = rois[..., axis, None], rois[..., 2 + axis, None]
        steps = torch.linspace(0, 1, line["crop"][axis], device=maps.device)
        at = ((start + (end - start) * steps) * last).clamp(0, last)
        return at.floor().long(), at.ceil().long(), at.frac().to(maps.dtype)

    top, bottom, down = (tap[..., :, None] for tap in taps(0))
    left, right, across = (tap[..., None, :] for tap in taps(1))
    image = torch.arange(len(maps), device=maps.device).view(-1, 1, 1, 1)

    def row(at: torch.Tensor) -> torch.Tensor:
        return maps[image, :, at, left].lerp(maps[image, :, at, right], across[..., None])

    crops = row(top).lerp(row(bottom), down[..., None]).permute(0, 1, 4, 2, 3)
    return crops if line.get("channels_last") else crops.contiguous()


def scatter_elements(line: Workload, given: Tensors) -> Any:
    arguments = line["axis"], given["indices"], given["updates"]
    if line["reduction"] == "none":
        return given["data"].scatter(*arguments)
    if line["reduction"] == "add":
        return given["data"].scatter_add(*arguments)
    return given["data"].scatter_reduce(*arguments, REDUCTIONS[line["reduction"]])


def index_add(line: Workload, given: Tensors) -> Any:
    rows = given["indices"].movedim(line["axis"], 0)
    targets = rows[(slice(None), *[0] * (rows.ndim - 1))]
    return given["data"].index_add(line["axis"], targets, given["updates"])


def opwright_function(line: Workload, given: dict[str, Any]) -> Any:
    if detector := detection.family_of(line):
        return detector.in_opwright(given)
    if line["op"] == "crop_and_resize":
        return opwright.crop_and_resize(given["maps"], given["rois"], tuple(line["crop"]))
    if line["op"] == "scatter_elements":
        arrays = given["data"], given["indices"], given["updates"]
        return opwright.scatter_elements(*arrays, axis=line["axis"], reduction=line["reduction"])
    activation: Any = "silu" if line.get("silu") else None
    if line["op"] == "group_norm":
        return opwright.group_norm(**given, groups=line["groups"], activation=activation)
    return opwright.skip_group_norm(
        **given,
        groups=line["groups"],
        activation=activation,
        return_sum=line.get("sum_output", False),
    )


EXPRESSIONS = {
    expression.__name__: expression
    for expression in (group_norm, crop_and_resize, scatter_elements)
}


def eager(line: Workload) -> Contestant:
    if detector := detection.family_of(line):
        return detector.in_torch
    return functools.partial(EXPRESSIONS[family(line)], line)


def compiled(line: Workload) -> Contestant:
    torch.compiler.reset()
    contestant: Contestant = torch.compile(eager(line), dynamic=False)
    return contestant


def by_rows(line: Workload) -> Contestant | None:
    is_sum_of_rows = line.get("index_layout") == "expanded" and line["reduction"] == "add"
    return functools.partial(index_add, line) if is_sum_of_rows else None


def would_crawl(line: Workload) -> bool:
    """On a GPU, PyTorch retries a compare and swap, so one hot target can take it minutes."""
    if family(line) != "scatter_elements":
        return False
    targets, positions = line["data"][line["axis"]], line["updates"][line["axis"]]
    hottest = positions * (1 / targets) ** (1 / index_power(line))
    dtype, reduction = dtype_of(line), line["reduction"]
    is_extremum = reduction in ("min", "max") and dtype.is_floating_point
    retries = reduction == "mul" or is_extremum or (dtype.itemsize == 2 and reduction != "none")
    return bool(hottest > (5000 if retries else 2e7))


def ours(line: Workload) -> Contestant:
    return functools.partial(opwright_function, line)
