"""Turns a workload line into tensors. bench/README.md defines the keys."""

import math
from collections.abc import Callable
from typing import Any

import torch

from . import detection

Workload = dict[str, Any]
Tensors = dict[str, torch.Tensor]


def family(line: Workload) -> str:
    return str(line["op"]).removeprefix("skip_")


def dtype_of(line: Workload) -> torch.dtype:
    return getattr(torch, line.get("dtype", "float32"))


def memory_format(line: Workload) -> torch.memory_format:
    if not line.get("channels_last"):
        return torch.contiguous_format
    return torch.channels_last if len(line["nchw"]) == 4 else torch.channels_last_3d


def normal(line: Workload, *shape: int) -> torch.Tensor:
    return torch.randn(shape, dtype=dtype_of(line))


def images(line: Workload) -> torch.Tensor:
    return normal(line, *line["nchw"]).contiguous(memory_format=memory_format(line))


def group_norm(line: Workload) -> Tensors:
    samples, channels, *spatial = line["nchw"]
    tensors = {"x": images(line), "gamma": normal(line, channels), "beta": normal(line, channels)}
    if line.get("skip") == "full":
        tensors["skip"] = images(line)
    elif "skip" in line:
        tensors["skip"] = normal(line, samples, channels, *[1] * len(spatial))
    if line.get("bias"):
        tensors["bias"] = normal(line, channels)
    return tensors


def crop_and_resize(line: Workload) -> Tensors:
    shape = (line["nchw"][0], line["boxes_per_image"], 2)
    sides = torch.empty(shape).uniform_(*line["box_side"])
    corners = torch.rand(shape) * (1 - sides)
    rois = torch.cat([corners, corners + sides], dim=2).clamp(max=1)
    return {"maps": images(line), "rois": rois}


def index_power(line: Workload) -> float:
    """Targets are drawn as this power of a uniform number."""
    pattern = line.get("indices", "uniform")
    return 4 if pattern.startswith("skewed") else math.inf if pattern == "single" else 1


def scatter_indices(line: Workload) -> torch.Tensor:
    shape, axis, pattern = line["updates"], line["axis"], line.get("indices", "uniform")
    targets = line["data"][axis]
    drawn = list(shape)
    if pattern.endswith(("rows", "columns")):
        drawn = [1] * len(shape)
        drawn[axis] = shape[axis]
    indices = (torch.rand(drawn, dtype=torch.float64) ** index_power(line) * targets).long()
    if pattern.startswith("sorted"):
        indices = indices.sort(dim=axis).values
    indices = indices.to(getattr(torch, line.get("index_dtype", "int64"))).expand(shape)
    return indices if line.get("index_layout") == "expanded" else indices.contiguous()


def scatter_elements(line: Workload) -> Tensors:
    def values(shape: list[int]) -> torch.Tensor:
        if not dtype_of(line).is_floating_point:
            return torch.randint(-99, 99, shape, dtype=dtype_of(line))
        return 1 + 0.05 * normal(line, *shape) if is_product else normal(line, *shape)

    is_product = line["reduction"] == "mul"
    return {
        "data": values(line["data"]),
        "indices": scatter_indices(line),
        "updates": values(line["updates"]),
    }


MAKERS: dict[str, Callable[[Workload], Tensors]] = {
    maker.__name__: maker for maker in (group_norm, crop_and_resize, scatter_elements)
}


def copy_of(tensor: torch.Tensor, is_misaligned: bool) -> torch.Tensor:
    """With the same strides, which `clone` does not keep for an expanded tensor."""
    count = tensor.untyped_storage().nbytes() // tensor.element_size()
    memory = tensor.new_empty(count + is_misaligned)[int(is_misaligned) :]
    memory.copy_(tensor.as_strided([count], [1]))
    return memory.as_strided(tensor.shape, tensor.stride())


def output_bytes(line: Workload) -> int:
    shape: list[int] = line.get("data") or line.get("nchw", [0])
    if "crop" in line:
        shape = [*shape[:2], line["boxes_per_image"], *line["crop"]]
    outputs = 2 if line.get("sum_output") else 1
    return outputs * math.prod(shape) * int(dtype_of(line).itemsize)


def make_sets(line: Workload, device: str) -> list[Tensors]:
    """Copies of the inputs to rotate over, so that the caches do not serve them."""
    torch.manual_seed(line.get("seed", 0))
    with torch.device(device):
        detector = detection.family_of(line)
        first = detector.tensors() if detector else MAKERS[family(line)](line)
    size = sum(tensor.untyped_storage().nbytes() for tensor in first.values())
    count = min(max(math.ceil(200e6 / (size + output_bytes(line))), 3), 100)
    is_misaligned = bool(line.get("misaligned"))
    return [
        {name: copy_of(tensor, is_misaligned) for name, tensor in first.items()}
        for _ in range(count)
    ]
