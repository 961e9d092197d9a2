"""Steps that move or convert elements, and compute nothing."""

from typing import Any

import torch
from torch.fx import Node

from opwright.torch._accelerate.graphs.nodes import calls, value

aten = torch.ops.aten

_NARROW = (torch.float16, torch.bfloat16)


def is_cast(node: Any) -> bool:
    """A copy on the same device counts, as a cast to the type that it has."""
    if calls(node, aten.clone.default, aten.alias.default):
        return True
    return calls(node, aten._to_copy.default) and value(node).device == value(node.args[0]).device


def before_widening(node: Any) -> Any:
    """The earliest tensor with the same values, which may be of a narrower float type."""
    while is_cast(node):
        source, target = value(node.args[0]).dtype, value(node).dtype
        if source != target and not (source in _NARROW and target == torch.float32):
            break
        node = node.args[0]
    return node


def permutation(node: Any) -> list[int] | None:
    """Of its operand's axes, if that is what it does."""
    if calls(node, aten.permute.default):
        return [axis % value(node).ndim for axis in node.args[1]]
    if not calls(node, aten.transpose.int) or value(node).ndim == 0:
        return None
    order = list(range(value(node).ndim))
    first, second = node.args[1:]
    order[first], order[second] = order[second], order[first]
    return order


def is_rearrangement(node: Node) -> bool:
    """Whether it has each element of its operand once."""
    reshapes = (aten.view.default, aten._unsafe_view.default, aten.reshape.default)
    return calls(node, aten.clone.default, *reshapes) or permutation(node) is not None
