"""Deformable attention as `transformers` spells it, with a `grid_sample` a level, is one kernel.

With N images, Q queries, M heads of size D, L levels and P points, that is:

    value      (N, pixels, M, D)    -> split -> (N, H W, M D) -> swap -> (N M, D, H, W)
    locations  (N, Q, M, L, P, 2)   -> 2 x - 1 -> select a level -> swap -> (N M, Q, P, 2)
    weights    (N, Q, M, L, P)      -> swap -> (N M, 1, Q, L P)
    samples    L of (N M, D, Q, P)  -> stack -> (N M, D, Q, L P)
    output     sum of samples x weights -> (N, M D, Q) -> swap

A swap exchanges axes 1 and 2. Every other step keeps the order of the elements, so it is enough to
check the shapes at the swaps and at the ends.
"""

import dataclasses
import operator
from typing import Any

import torch
from torch.fx import Node
from torch.nn import functional

from opwright.torch._accelerate.graphs.nodes import (
    always_equal,
    calls,
    family,
    is_tensor,
    readers,
    value,
)
from opwright.torch._accelerate.graphs.rewrite import Pattern, Rewrite
from opwright.torch._accelerate.patterns.kernels import has_kernels

aten = torch.ops.aten

_RESHAPES = (aten.view, aten._unsafe_view, aten.reshape)
_COPIES = (aten.clone, aten.contiguous)
_ORDER_KEEPERS = (*_RESHAPES, *_COPIES, aten.flatten, aten.unsqueeze, aten.alias)
_BILINEAR_WITH_ZEROS = (0, 0, False)


class _Mismatch(Exception):
    pass


@dataclasses.dataclass
class _Attention:
    value: Node
    locations: Node
    weights: Node
    # The height and the width of each level, as numbers or nodes.
    sides: list[Any]


def _require(condition: object) -> None:
    if not condition:
        raise _Mismatch


def _require_shape(node: Node, *sizes: Any) -> Node:
    _require(always_equal(tuple(value(node).shape), sizes))
    return node


def _source(node: Any, *families: object) -> Node:
    """What made it, before any steps that keep its elements and their order."""
    _require(is_tensor(node))
    while family(node) in _ORDER_KEEPERS and _keeps_type(node) or _widens(node):
        node = node.args[0]
    _require(not families or family(node) in families)
    return node


def _keeps_type(node: Node) -> bool:
    return bool(value(node).dtype == value(node.args[0]).dtype)


def _widens(node: Node) -> bool:
    """As autocast does for `grid_sample`."""
    is_cast = calls(node, aten._to_copy.default) and value(node).dtype == torch.float32
    return is_cast and value(node).device == value(node.args[0]).device


def _unswapped(node: Any) -> Node:
    swap = _source(node, aten.transpose)
    _require(sorted(axis % value(swap).ndim for axis in swap.args[1:]) == [1, 2])
    return swap.args[0]


def _unsliced(node: Node) -> Node:
    """Each `:` of an index may be a slice that takes everything."""
    while family(node) in (aten.slice, aten.alias):
        _require_shape(node, *value(node.args[0]).shape)
        node = node.args[0]
    return node


def _operand_beside(node: Node, number: int, *families: object) -> Node:
    _require(family(node) in families and not node.kwargs and len(node.args) == 2)
    _require(isinstance(node.args[1], int | float) and node.args[1] == number)
    return node.args[0]


def _match(output: Node) -> _Attention:
    total = _source(planes := _unswapped(output), aten.sum)
    _require(len(total.args) > 1 and total.args[1] in ([-1], [3]))
    product = _source(total.args[0], aten.mul)
    _require(value(total.args[0]).ndim == 4)
    samples, weights = sorted(product.args, key=lambda x: family(_source(x)) is aten.transpose)
    stack = _source(samples, aten.stack)
    _require(stack.args[1:] in ((-2,), (3,)))
    levels = [_source(part, aten.grid_sampler_2d, aten.grid_sampler) for part in stack.args[0]]

    # The first level names the tensors, and every level is then held to them.
    piece = _source(_unswapped(levels[0].args[0]), operator.getitem)
    split = piece.args[0]
    _require(family(split) is aten.split_with_sizes and split.args[2:] == (1,))
    grids = _unsliced(_source(_unswapped(levels[0].args[1]), aten.select).args[0])
    locations = _operand_beside(_operand_beside(grids, 1, aten.sub), 2, aten.mul)
    _require(value(split.args[0]).ndim == 4 and value(locations).ndim == 6)
    n, _, heads, size = value(split.args[0]).shape
    _, queries, _, _, points, _ = value(locations).shape
    _require_shape(locations, n, queries, heads, len(levels), points, 2)

    sides = []
    for number, (level, part) in enumerate(zip(levels, stack.args[0], strict=True)):
        image, grid = level.args[:2]
        _require(level.args[2:] == _BILINEAR_WITH_ZEROS)
        _require_shape(part, n * heads, size, queries, points)
        _require_shape(grid, n * heads, queries, points, 2)
        height, width = value(image).shape[2:]
        rows = _require_shape(_unswapped(image), n, height * width, heads * size)
        _require(_source(rows, operator.getitem).args == (split, number))
        chosen = _require_shape(_unswapped(grid), n, queries, heads, points, 2)
        whole, *position = _source(chosen, aten.select).args
        _require(_unsliced(whole) is grids and position == [3, number])
        sides += _sides_of(image)

    for node in (samples, product, total.args[0]):
        _require_shape(node, n * heads, size, queries, len(levels) * points)
    _require_shape(weights, n * heads, 1, queries, len(levels) * points)
    _require_shape(planes, n, heads * size, queries)
    weights = _require_shape(_unswapped(weights), n, queries, heads, len(levels), points)
    _require(has_kernels(*map(value, (split.args[0], locations, weights, output))))
    return _Attention(split.args[0], locations, weights, sides)


def _sides_of(image: Node) -> list[Any]:
    """From its reshape, since asking the image for them would keep it alive."""
    sides = list(value(image).shape[2:])
    if all(type(side) is int for side in sides):
        return sides
    while _widens(image) or family(image) in _COPIES:
        image = image.args[0]
    _require(family(image) in _RESHAPES and always_equal([*map(value, image.args[1][2:])], sides))
    return list(image.args[1][2:])


def _level_tables(rewrite: Rewrite, sides: list[Any], device: torch.device) -> tuple[Node, Node]:
    """Filled on the device, since a CUDA graph cannot capture a copy from the host."""

    def combine(function: Any, a: Any, b: Any) -> Any:
        return function(a, b) if type(a) is type(b) is int else rewrite.call(function, a, b)

    def table(numbers: list[Any]) -> Node:
        options = {"dtype": torch.int32, "device": device}
        parts = [rewrite.call(aten.full.default, [1], number, **options) for number in numbers]
        return rewrite.call(aten.cat.default, parts)

    starts = [0]
    for height, width in zip(sides[:-2:2], sides[1:-2:2], strict=True):
        starts.append(combine(operator.add, starts[-1], combine(operator.mul, height, width)))
    return rewrite.call(aten.reshape.default, table(sides), [-1, 2]), table(starts)


def _rewrite(rewrite: Rewrite, output: Node) -> None:
    try:
        found = _match(output)
    except _Mismatch:
        return
    device, dtype = value(output).device, value(output).dtype
    with rewrite.before(output):
        # All layers of a model have the same levels.
        key = (__name__, device, *found.sides)
        if key not in rewrite.shared:
            rewrite.shared[key] = _level_tables(rewrite, found.sides, device)
        inputs = found.value, *rewrite.shared[key], found.locations, found.weights
        y = rewrite.call(torch.ops.opwright.MultiscaleDeformableAttnPlugin_TRT.default, *inputs)
        if value(y).dtype != dtype:
            y = rewrite.call(aten._to_copy.default, y, dtype=dtype)
        y = rewrite.call(aten.flatten.using_ints, y, 2, 3)
    rewrite.note_detection(output, "deformable attention")
    # Our result is contiguous already.
    users = readers(output)
    rewrite.replace(users[0] if len(users) == 1 and family(users[0]) in _COPIES else output, y)


PATTERN = Pattern(
    [aten.transpose.int], _rewrite, signs=[functional.grid_sample, aten.grid_sampler_2d]
)
