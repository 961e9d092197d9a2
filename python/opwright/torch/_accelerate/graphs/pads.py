"""Reading the calls that pad a tensor."""

from typing import Any, NamedTuple

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import guard_or_false

from opwright.torch._accelerate.graphs.nodes import calls, value

aten = torch.ops.aten

_REPLICATIONS = (
    aten.replication_pad1d.default,
    aten.replication_pad2d.default,
    aten.replication_pad3d.default,
)


# What goes before and after each spatial axis of (N, C, ...).
Margins = tuple[tuple[int, int], ...]


class Padding(NamedTuple):
    """It is with zeros, unless it `repeats_edges`."""

    margins: Margins
    repeats_edges: bool


def as_padding(node: Any) -> Padding | None:
    """If it adds a fixed amount to the spatial axes, and to no other."""
    repeats_edges = calls(node, *_REPLICATIONS)
    if not repeats_edges and not (calls(node, aten.constant_pad_nd.default) and _fills_zero(node)):
        return None
    amounts: list[Any] = list(map(_fixed, node.args[1]))
    if any(amount is None or amount < 0 for amount in amounts):
        return None
    amounts += [0] * (2 * value(node).ndim - len(amounts))
    margins = tuple(zip(amounts[-2::-2], amounts[::-2], strict=True))
    return Padding(margins[2:], repeats_edges) if set(margins[:2]) == {(0, 0)} else None


def as_pytorchs(margins: list[tuple[int, int]]) -> list[int]:
    return [amount for pair in reversed(margins) for amount in pair]


def _fills_zero(node: Node) -> bool:
    return bool((node.args[2] if len(node.args) > 2 else 0) == 0)


def _fixed(amount: Any) -> int | None:
    """A causal convolution pads by what its cache lacks, which is nothing once that is full."""
    if isinstance(amount, int):
        return amount
    return 0 if guard_or_false(value(amount) == 0) else None
