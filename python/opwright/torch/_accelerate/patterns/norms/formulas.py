"""Recognises a norm along one axis in the arithmetic that spells it out."""

import operator
from typing import Any, NamedTuple

import torch
from torch.fx import Node

from opwright.torch._accelerate.graphs.moves import before_widening, is_cast
from opwright.torch._accelerate.graphs.nodes import always_equal, calls, family, is_tensor, value

aten = torch.ops.aten

_EXPONENTS = {aten.sqrt: 0.5, aten.rsqrt: -0.5, aten.reciprocal: -1}


class Formula(NamedTuple):
    x: Node
    axis: int
    mode: str  # Of ChannelNorm.
    epsilon: float
    gain: float = 1.0


def as_norm(node: Node) -> Formula | None:
    """`node` is a product or a quotient."""
    if node.kwargs or not all(map(is_tensor, node.args)):
        return None
    first, second = node.args
    if calls(node, aten.div.Tensor):
        return _divided(first, *_as_power(second))
    for numerator, factor in ((first, second), (second, first)):
        base, exponent = _as_power(factor)
        if formula := _divided(numerator, base, -exponent):
            return formula
    return None


def _divided(numerator: Node, base: Node, exponent: float) -> Formula | None:
    """It is `numerator / base ** exponent`."""
    numerator = before_widening(numerator)
    if exponent == 1:
        return _by_length(numerator, base)
    if exponent != 0.5:
        return None
    variance, epsilon = _without(base, aten.add)
    if reduced := _mean_square(variance):
        x, axis = reduced
        centred = _before_centring(x, axis)
        if x is numerator or centred and centred is _before_centring(numerator, axis):
            return Formula(centred or x, axis, "layer" if centred else "rms", epsilon)
    elif reduced := _sum_of_squares(variance):
        count = value(reduced[0]).shape[reduced[1]]
        if reduced[0] is numerator and type(count) is int and count > 0:
            return Formula(*reduced, "rms", epsilon / count, count**-0.5)
    elif (reduced := _variance(variance)) and _before_centring(numerator, reduced[1]) is reduced[0]:
        return Formula(*reduced, "layer", epsilon)
    return None


def _by_length(numerator: Node, divisor: Node) -> Formula | None:
    length, least = _without(divisor, aten.clamp_min, aten.clamp)
    if calls(length, aten.linalg_vector_norm.default) and length.args[1:2] == (2,):
        reduced = _reduced(length, length.args[2:])
    else:
        base, exponent = _as_power(length)
        reduced = _sum_of_squares(base) if exponent == 0.5 else None
    return Formula(*reduced, "l2", least) if reduced and reduced[0] is numerator else None


def _plain(node: Any) -> Any:
    """A statistic is the same after it is broadcast or rounded."""
    while calls(node, aten.expand.default) or is_cast(node) and _keeps_floats(node):
        if value(node).ndim != value(node.args[0]).ndim:
            break
        node = node.args[0]
    return node


def _keeps_floats(cast: Node) -> bool:
    types = (value(each).dtype for each in (cast, cast.args[0]))
    return all(dtype.is_floating_point and dtype.itemsize > 1 for dtype in types)


def _as_power(node: Node) -> tuple[Node, float]:
    exponent = 1.0
    while True:
        node = _plain(node)
        if family(node) in _EXPONENTS:
            exponent *= _EXPONENTS[family(node)]
        elif calls(node, aten.pow.Tensor_Scalar) and node.args[1] in (0.5, -0.5, -1):
            exponent *= node.args[1]
        elif not (calls(node, aten.mul.Tensor) and node.args[1] == 1):  # This is from `1 / x`.
            return node, exponent
        node = node.args[0]


def _without(node: Node, *families: Any) -> tuple[Node, float]:
    """The operand of such a call with a small number, and that number. Or else `node` and 0."""
    if family(node) in families and len(node.args) == 2 and not node.kwargs:
        if isinstance(number := node.args[1], int | float) and number >= 0:
            return _plain(node.args[0]), float(number)
    return node, 0.0


def _reduced(node: Node, axes_and_keep: Any) -> tuple[Node, int] | None:
    """The operand of a reduction, and its one axis, if that is kept."""
    axes, x = axes_and_keep[0] if axes_and_keep else None, node.args[0]
    if not isinstance(axes, list | tuple) or len(axes) != 1 or not value(x).ndim:
        return None
    result = value(node)[0] if isinstance(value(node), list | tuple) else value(node)
    if result.ndim != value(x).ndim or not result.dtype.is_floating_point:
        return None
    return before_widening(x), axes[0] % result.ndim


def _mean(node: Node) -> tuple[Node, int] | None:
    node = _plain(node)
    if calls(node, aten.mean.dim):
        return _reduced(node, node.args[1:])
    if not calls(node, aten.div.Tensor) or is_tensor(node.args[1]):
        return None
    total = _plain(node.args[0])
    reduced = _reduced(total, total.args[1:]) if calls(total, aten.sum.dim_IntList) else None
    count = value(node.args[1])
    return reduced if reduced and always_equal(value(reduced[0]).shape[reduced[1]], count) else None


def _root_of(reduced: tuple[Node, int] | None) -> tuple[Node, int] | None:
    if reduced is None:
        return None
    square, axis = reduced
    is_power = calls(square, aten.pow.Tensor_Scalar) and square.args[1] == 2
    is_product = calls(square, aten.mul.Tensor) and before_widening(
        square.args[0]
    ) is before_widening(square.args[1])
    return (before_widening(square.args[0]), axis) if is_power or is_product else None


def _mean_square(node: Node) -> tuple[Node, int] | None:
    return _root_of(_mean(node))


def _sum_of_squares(node: Node) -> tuple[Node, int] | None:
    return _root_of(_reduced(node, node.args[1:])) if calls(node, aten.sum.dim_IntList) else None


def _statistic_of_pair(node: Node, index: int) -> Node | None:
    """The `var_mean` that it is from."""
    is_item = calls(node, operator.getitem) and node.args[1] == index
    return node.args[0] if is_item and calls(node.args[0], aten.var_mean.correction) else None


def _variance(node: Node) -> tuple[Node, int] | None:
    """That of the population."""
    call = node if calls(node, aten.var.correction) else _statistic_of_pair(node, 0)
    return _reduced(call, call.args[1:]) if call and call.kwargs.get("correction") == 0 else None


def _before_centring(node: Node, axis: int) -> Node | None:
    """x, if it is x minus its mean along that axis."""
    if not calls(node, aten.sub.Tensor) or node.kwargs or not all(map(is_tensor, node.args)):
        return None
    x, mean = before_widening(node.args[0]), _plain(node.args[1])
    pair = _statistic_of_pair(mean, 1)
    return x if (_reduced(pair, pair.args[1:]) if pair else _mean(mean)) == (x, axis) else None
