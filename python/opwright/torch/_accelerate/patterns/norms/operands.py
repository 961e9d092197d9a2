"""Brings a norm's operands into the shapes that its operator takes."""

from typing import Any

import torch
from torch.fx import Node

from opwright.torch._accelerate.graphs import moves
from opwright.torch._accelerate.graphs.nodes import always_equal, is_tensor, value
from opwright.torch._accelerate.graphs.rewrite import Rewrite
from opwright.torch._accelerate.patterns.norms import coarse
from opwright.torch._accelerate.patterns.norms.call import Call, Operand

aten = torch.ops.aten


def gamma_and_beta(rewrite: Rewrite, call: Call, x: Node) -> tuple[Node | None, Node | None]:
    """All the products and sums, folded in float32."""
    gamma = beta = None
    for is_product, operand in call.affine:
        term = operand.value
        if is_tensor(term) and value(term).ndim != 1:
            term = rewrite.call(aten.reshape.default, term, [-1])
        if is_product:
            gamma = _combined(rewrite, aten.mul.Tensor, gamma, term)
            beta = None if beta is None else _combined(rewrite, aten.mul.Tensor, beta, term)
        else:
            beta = _combined(rewrite, aten.add.Tensor, beta, term)
    return _per_channel(rewrite, gamma, x), _per_channel(rewrite, beta, x)


def filled(rewrite: Rewrite, number: float, x: Node) -> Node:
    options = {"dtype": torch.float32, "device": value(x).device}
    return rewrite.call(aten.full.default, [rewrite.size(x, 1)], number, **options)


def _combined(rewrite: Rewrite, operator: Any, first: Any, second: Any) -> Any:
    if first is None:
        return second
    if not is_tensor(first):
        first, second = second, first
    if not is_tensor(first):
        return first * second if operator is aten.mul.Tensor else first + second
    if value(first).dtype != torch.float32:
        first = rewrite.call(aten._to_copy.default, first, dtype=torch.float32)
    return rewrite.call(operator, first, second)


def _per_channel(rewrite: Rewrite, term: Any, x: Node) -> Node | None:
    if term is None or is_tensor(term) and always_equal(value(term).shape, value(x).shape[1:2]):
        return term
    if is_tensor(term):
        return rewrite.call(aten.expand.default, term, [rewrite.size(x, 1)])
    return filled(rewrite, term, x)


def in_type(node: Node, dtype: torch.dtype) -> Node | None:
    """A tensor with the same values in that type, if the graph has one."""
    return next(
        (each for each in (moves.before_widening(node), node) if value(each).dtype == dtype), None
    )


def scale_and_shift(rewrite: Rewrite, call: Call, x: Node) -> tuple[Node | None, Node | None]:
    """They are (N or 1, C, ...), with the same pixels."""
    given = [_aligned(rewrite, each, x) for each in (call.scale, call.shift) if each]
    if not given:
        return None, None
    given = coarse.shrunk(rewrite, given)
    given = [_broadcast(rewrite, each, given, x) for each in given]
    return given[0] if call.scale else None, given[-1] if call.shift else None


def _aligned(rewrite: Rewrite, operand: Operand, x: Node) -> Node:
    node = in_type(operand.value, value(x).dtype)
    while value(node).ndim < value(x).ndim:
        node = rewrite.call(aten.unsqueeze.default, node, 0)
    inverse = [operand.order.index(axis) for axis in range(value(x).ndim)]
    return node if inverse == sorted(inverse) else rewrite.call(aten.permute.default, node, inverse)


def _broadcast(rewrite: Rewrite, node: Node, peers: list[Node], x: Node) -> Node:
    sizes = [-1] * value(x).ndim
    for axis in range(1, value(x).ndim):
        longer = [each for each in ([x] if axis == 1 else peers) if not _is_one(each, axis)]
        if longer and _is_one(node, axis):
            sizes[axis] = rewrite.size(longer[0], axis)
    return (
        node
        if all(size == -1 for size in sizes)
        else rewrite.call(aten.expand.default, node, sizes)
    )


def _is_one(node: Node, axis: int) -> bool:
    return always_equal(value(node).shape[axis], 1)
