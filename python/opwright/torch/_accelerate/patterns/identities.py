"""Clears away the steps that do nothing, and would hide a pattern: copies, and scaling by 1."""

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import guard_or_false

from opwright.torch._accelerate.graphs.layouts import sees_memory
from opwright.torch._accelerate.graphs.nodes import (
    always_equal,
    calls,
    is_tensor,
    is_view,
    readers,
    readers_through_views,
    value,
)
from opwright.torch._accelerate.graphs.rewrite import Pattern, Rewrite

aten = torch.ops.aten

_SCALINGS = (aten.mul.Tensor, aten.mul.Scalar, aten.div.Tensor, aten.div.Scalar)
_COPIES = (aten.clone.default,)
_VIEWS = (aten.alias.default, aten.view.default, aten.detach.default)


def _rewrite(rewrite: Rewrite, node: Node) -> None:
    source = node.args[0]
    if not is_tensor(source) or not _looks_the_same(value(source), value(node)):
        return
    if calls(node, *_SCALINGS):
        factor = node.args[1]
        if is_tensor(factor) or not guard_or_false(value(factor) == 1):
            return
    is_unshared = source.op == "call_function" and not is_view(source) and readers(source) == [node]
    if is_unshared or not any(map(sees_memory, readers_through_views(node))):
        node.replace_all_uses_with(source)
        rewrite.discard(node)


def _looks_the_same(a: torch.Tensor, b: torch.Tensor) -> bool:
    same_shape = a.dtype == b.dtype and always_equal(a.shape, b.shape)
    return same_shape and all(
        always_equal(size, 1) or always_equal(*strides)
        for size, *strides in zip(a.shape, a.stride(), b.stride(), strict=True)
    )


PATTERN = Pattern((*_SCALINGS, *_COPIES, *_VIEWS), _rewrite)
