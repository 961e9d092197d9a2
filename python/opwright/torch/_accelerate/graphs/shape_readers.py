"""Frees values that are read only for their shape and type, as in `messages.new_zeros(...)`."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.fx import Node

from opwright.torch._accelerate.graphs.nodes import (
    always_equal,
    calls,
    family,
    is_tensor,
    readers_through_views,
    value,
)
from opwright.torch._accelerate.graphs.rewrite import Rewrite

aten = torch.ops.aten

RESHAPES = (aten.view, aten._unsafe_view, aten.reshape, aten.flatten, aten.unflatten)
_OF_FIRST_OPERAND = (
    *(aten.sym_size, aten.sym_numel),
    *(aten.new_zeros, aten.new_ones, aten.new_full, aten.new_empty),
)
_OF_SECOND_OPERAND = (aten.expand_as, aten.view_as, aten.reshape_as, aten.type_as)
# Their strides follow their operand's, unless they are told otherwise.
_LIKE_FIRST_OPERAND = (aten.zeros_like, aten.ones_like, aten.full_like)


def release(rewrite: Rewrite, steps: Sequence[Node]) -> None:
    """Each step is made from the one before. Those whose elements nothing needs are erased."""
    for step in reversed(steps):
        if step.users and family(step) not in RESHAPES and _is_read_only_for_shape(step):
            _stand_in_for(rewrite, step)


def _is_read_only_for_shape(node: Node) -> bool:
    return all(_reads_only_shape(user, node) for user in node.users)


def _reads_only_shape(user: Node, node: Node) -> bool:
    if family(user) in RESHAPES:  # Those of a stand-in cost nothing.
        return not calls(user, aten.view.dtype) and _is_read_only_for_shape(user)
    if family(user) in _OF_SECOND_OPERAND:
        return user.args[0] is not node
    if family(user) in _LIKE_FIRST_OPERAND:
        return bool(value(user).is_contiguous())
    return family(user) in _OF_FIRST_OPERAND


def _stand_in_for(rewrite: Rewrite, node: Node) -> None:
    """One element, expanded to its shape."""
    tensor = value(node)
    sizes: list[Any] = [
        size if type(size) is int else _holder_of(size, node) for size in tensor.shape
    ]
    if None in sizes:
        return
    with rewrite.before(node):
        sizes = [size if type(size) is int else rewrite.size(*size) for size in sizes]
        element = rewrite.call(
            aten.empty.memory_format, [], dtype=tensor.dtype, device=tensor.device
        )
        stand_in = rewrite.call(aten.expand.default, element, sizes)
    node.replace_all_uses_with(stand_in)
    for user in readers_through_views(stand_in):
        if family(user) in _LIKE_FIRST_OPERAND and value(user).is_contiguous():
            user.update_kwarg("memory_format", torch.contiguous_format)
    rewrite.discard(node)


def _holder_of(size: torch.SymInt, node: Node) -> tuple[Node, int] | None:
    """An operand that has that extent, and on which axis."""
    operands = filter(is_tensor, node.all_input_nodes)
    places = ((each, axis) for each in operands for axis in range(value(each).ndim))
    return next(
        ((each, at) for each, at in places if always_equal(value(each).shape[at], size)), None
    )
