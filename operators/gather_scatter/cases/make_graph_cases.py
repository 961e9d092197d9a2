"""Writes GatherScatter.json. The expected values are PyTorch's, in float64."""

import json
import math
from pathlib import Path
from typing import Any

import torch

REDUCTIONS = {"add": "sum", "mul": "prod", "min": "amin", "max": "amax", "mean": "mean"}
ROWS = 4
# Row 2 has no edges, and one edge comes twice.
SOURCES = torch.tensor([0, 2, -1, 1, 0, 0])
TARGETS = torch.tensor([1, 0, 1, -1, 1, 3])


def described(tensor: torch.Tensor, dtype: str) -> dict[str, Any]:
    values = ["nan" if math.isnan(each) else each for each in tensor.flatten().tolist()]
    data = {"kind": "values", "values": values}
    return {"dtype": dtype, "shape": list(tensor.shape), "data": data}


def with_rank(tensor: torch.Tensor, rank: int) -> torch.Tensor:
    return tensor.reshape(*tensor.shape, *[1] * (rank - tensor.ndim))


def quarters(*shape: int) -> torch.Tensor:
    """Every float type holds them exactly."""
    return torch.randint(-12, 13, shape).double() / 4


def inputs_of(floats: dict[str, torch.Tensor], dtype: str = "float32") -> dict[str, Any]:
    indices = {"sources": described(SOURCES, "int64"), "targets": described(TARGETS, "int64")}
    return {name: described(tensor, dtype) for name, tensor in floats.items()} | indices


def case(
    name: str, reduction: str, include_self: bool, dtype: str, **floats: torch.Tensor
) -> dict[str, Any]:
    x = floats["x"]
    messages = x[SOURCES] * with_rank(floats.get("weights", torch.ones(1)), x.ndim)
    data = with_rank(floats["data"], x.ndim).expand(ROWS, *x.shape[1:])
    index = with_rank(TARGETS % ROWS, x.ndim).expand_as(messages)
    output = data.scatter_reduce(
        0, index, messages, REDUCTIONS[reduction], include_self=include_self
    )
    tolerance = {"tolerance": 0, "relTolerance": torch.finfo(getattr(torch, dtype)).eps}
    return {
        "name": name,
        "attrs": {"reduction": reduction, "include_self": int(include_self)},
        "inputs": inputs_of(floats, dtype),
        "outputs": {"output": described(output, dtype) | tolerance},
    }


def refused(name: str, error: str, **changes: torch.Tensor) -> dict[str, Any]:
    inputs = inputs_of({"data": quarters(ROWS), "x": quarters(3, 2, 2)} | changes)
    return {"name": name, "attrs": {}, "inputs": inputs, "error": error, "outputs": {}}


def cases() -> list[dict[str, Any]]:
    made = [
        case(f"{each}_{name}", each, has_self, "float32", data=quarters(ROWS, 2), x=quarters(3, 2))
        for each in REDUCTIONS
        for name, has_self in (("with_self", True), ("without_self", False))
    ]
    for dtype, shape in (("float32", (1, 1)), ("float16", (2,)), ("bfloat16", (2, 2))):
        name = "weights_" + "x".join(map(str, shape))
        floats = {"data": quarters(ROWS), "x": quarters(3, 2, 2), "weights": quarters(6, *shape)}
        made.append(case(name, "add", True, dtype, **floats))
    x = torch.tensor([1, math.nan, 2]).double()
    return [
        *made,
        case("a_nan_wins", "max", False, "float32", data=quarters(ROWS), x=x),
        refused("data_of_other_rows", "data", data=quarters(ROWS, 2, 3)),
        refused("weights_across_the_heads", "weights", weights=quarters(6, 1, 2)),
    ]


if __name__ == "__main__":
    torch.manual_seed(0)
    lines = ",\n".join(f"  {json.dumps(each)}" for each in cases())
    text = f'{{"op": "GatherScatter", "cases": [\n{lines}\n]}}\n'
    Path(__file__).with_name("GatherScatter.json").write_text(text)
