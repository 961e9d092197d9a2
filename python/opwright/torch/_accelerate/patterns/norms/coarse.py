"""Reads a scale or a shift from the small tensor that it was upsampled from.

Whatever treats each pixel alone, such as a 1 x 1 convolution, commutes with nearest upsampling.
"""

import functools
import math
from collections.abc import Sequence

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import guard_or_false
from torch.nn import functional

from opwright.torch._accelerate.graphs import moves
from opwright.torch._accelerate.graphs.nodes import (
    always_equal,
    calls,
    has_tag,
    is_tensor,
    named_arguments,
    value,
)
from opwright.torch._accelerate.graphs.rewrite import Rewrite
from opwright.torch._accelerate.patterns.channels_last import format_of
from opwright.torch._accelerate.patterns.upsampling import is_nearest

aten = torch.ops.aten

# PyTorch finds the source pixel in floating point, which only for these is surely a division.
_FACTORS = (1, 2, 4, 8, 16, 32, 64)


def shrunk(rewrite: Rewrite, nodes: Sequence[Node]) -> list[Node]:
    """With one pixel for each run of equal ones that all of them have."""
    factors = _common_repeats(nodes)

    @functools.cache
    def shrink(node: Node) -> Node:
        if calls(node, aten.cat.default):
            return rewrite.call(node.target, list(map(shrink, node.args[0])), *node.args[1:])
        if is_nearest(node):
            return _upsampled_less(rewrite, node, factors)
        x = shrink(node.args[0])
        if calls(node, aten.convolution.default) and value(x).ndim > 3:
            x = rewrite.call(aten.contiguous.default, x, memory_format=format_of(value(x)))
        return rewrite.call(node.target, x, *node.args[1:], **node.kwargs)

    return list(nodes if set(factors) <= {1} else map(shrink, nodes))


def _upsampled_less(rewrite: Rewrite, upsampling: Node, factors: list[int]) -> Node:
    arguments = named_arguments(upsampling)
    left = tuple(own / common for own, common in zip(_repeats(upsampling), factors, strict=True))
    if set(left) == {1}:
        return arguments["input"]
    return rewrite.call(functional.interpolate, arguments["input"], None, left, arguments["mode"])


def _common_repeats(nodes: Sequence[Node]) -> list[int]:
    return [math.gcd(*factors) for factors in zip(*map(_repeats, nodes), strict=True)]


def _repeats(node: Node) -> list[int]:
    """For each spatial axis, the length of its runs of equal pixels."""
    ones = [1] * (value(node).ndim - 2)
    if is_nearest(node):
        return _factors_of(node) or ones
    if calls(node, aten.cat.default):
        is_regular = all(value(part).ndim == value(node).ndim for part in node.args[0])
        return _common_repeats(node.args[0]) if is_regular else ones
    return _repeats(node.args[0]) if _treats_pixels_alone(node) else ones


def _factors_of(upsampling: Node) -> list[int] | None:
    arguments = named_arguments(upsampling)
    scales = arguments["scale_factor"]
    pairs = zip(value(arguments["input"]).shape[2:], value(upsampling).shape[2:], strict=True)
    factors = [
        next((factor for factor in _FACTORS if guard_or_false(new == factor * old)), 0)
        for old, new in pairs
    ]
    # A scale of 2.1 can double the size too, and yet pick other pixels.
    given = scales if isinstance(scales, Sequence) else [scales]
    return factors if all(factors) and all(each in (None, *_FACTORS) for each in given) else None


def _treats_pixels_alone(node: Node) -> bool:
    if calls(node, aten.convolution.default):
        _, weight, _, stride, padding, _, is_transposed, _, _ = node.args
        is_dense = all(always_equal(each, 1) for each in (*value(weight).shape[2:], *stride))
        return is_dense and not is_transposed and all(each == 0 for each in padding)
    is_pointwise = has_tag(node, torch.Tag.pointwise) and node.target.namespace == "aten"
    if not (is_pointwise or moves.is_cast(node)) or has_tag(
        node, torch.Tag.nondeterministic_seeded
    ):
        return False
    return (
        is_tensor(node.args[0])
        and node.all_input_nodes == [node.args[0]]
        and node.args[0] not in node.args[1:]
    )
