"""Deformable attention as `transformers` spells it, with a `grid_sample` a level, is one kernel.

With N images, Q queries, M heads of size D, L levels and P points, Deformable DETR's form is:

    value      (N, pixels, M, D)    -> split -> (N, H W, M D) -> swap -> (N M, D, H, W)
    locations  (N, Q, M, L, P, 2)   -> 2 x - 1 -> select a level -> swap -> (N M, Q, P, 2)
    weights    (N, Q, M, L, P)      -> swap -> (N M, 1, Q, L P)
    samples    L of (N M, D, Q, P)  -> stack -> (N M, D, Q, L P)
    output     sum of samples x weights -> (N, M D, Q) -> swap

RT-DETRv2's flat form has T points in all, of which each level takes its own number:

    value      (N, pixels, M, D)    -> (N, M, D, pixels) -> (N M, D, pixels) -> split
    locations  (N, Q, M, T, 2)      -> 2 x - 1 -> swap -> (N M, Q, T, 2) -> split
    weights    (N, Q, M, T)         -> swap -> (N M, 1, Q, T)

A swap exchanges axes 1 and 2. Every other step keeps the order of the elements, so it is enough to
check the shapes at the swaps, at the splits and at the ends.
"""

import dataclasses
import math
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
_TRANSPOSES = (aten.transpose, aten.permute)
_MOST_LEVELS = 1024
_BILINEAR_WITH_ZEROS = (0, 0, False)


class _Mismatch(Exception):
    pass


@dataclasses.dataclass
class _Attention:
    value: Node
    locations: Node
    weights: Node
    samplers: list[Node]
    # Of each level.
    points: list[Any]

    def sizes(self) -> tuple[Any, Any, Any, Any]:
        """N, Q, M and D."""
        n, _, heads, size = value(self.value).shape
        return n, value(self.locations).shape[1], heads, size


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
    swap = _source(node, *_TRANSPOSES)
    _require(_order_of(swap) == [0, 2, 1, *range(3, value(swap).ndim)])
    return swap.args[0]


def _order_of(transpose: Node) -> list[int]:
    rank = value(transpose).ndim
    if family(transpose) is aten.permute:
        return [axis % rank for axis in transpose.args[1]]
    order = list(range(rank))
    first, second = transpose.args[1:]
    order[first], order[second] = order[second], order[first]
    return order


def _whole_of(pieces: list[Node], axis: int) -> Node:
    """The tensor that is split into these, in this order."""
    items = [_source(piece, operator.getitem) for piece in pieces]
    split = items[0].args[0]
    _require(family(split) is aten.split_with_sizes and len(split.args) == 3)
    _require([item.args for item in items] == [(split, i) for i in range(len(items))])
    _require(split.args[2] % value(split.args[0]).ndim == axis)
    return split.args[0]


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


def _locations_behind(grids: Node, rank: int) -> Node:
    locations = _operand_beside(_operand_beside(grids, 1, aten.sub), 2, aten.mul)
    _require(value(locations).ndim == rank)
    return locations


def _match_levels(samplers: list[Node], weights: Node) -> _Attention:
    rows = [_unswapped(sampler.args[0]) for sampler in samplers]
    chosen = [_unswapped(sampler.args[1]) for sampler in samplers]
    grids = _unsliced(_source(chosen[0], aten.select).args[0])
    values, locations = _whole_of(rows, 1), _locations_behind(grids, 6)
    _require(value(values).ndim == 4)
    points = value(locations).shape[4]
    found = _Attention(values, locations, weights, samplers, [points] * len(samplers))
    n, queries, heads, size = found.sizes()
    _require_shape(locations, n, queries, heads, len(samplers), points, 2)
    _require_shape(weights, n, queries, heads, len(samplers), points)
    for level, sampler in enumerate(samplers):
        height, width = value(sampler.args[0]).shape[2:]
        _require_shape(rows[level], n, height * width, heads * size)
        _require_shape(chosen[level], n, queries, heads, points, 2)
        whole, *position = _source(chosen[level], aten.select).args
        _require(_unsliced(whole) is grids and position == [3, level])
    return found


def _match_flat_levels(samplers: list[Node], weights: Node) -> _Attention:
    planes = _whole_of([sampler.args[0] for sampler in samplers], 2)
    grids = _whole_of([sampler.args[1] for sampler in samplers], 2)
    transpose = _source(planes, aten.permute)
    _require(_order_of(transpose) == [0, 2, 3, 1])
    # They decide the shapes that the operator is given, so they cannot stay symbols.
    points = [int(value(sampler.args[1]).shape[2]) for sampler in samplers]
    _require(min(points) > 0)
    locations = _locations_behind(_unswapped(grids), 5)
    found = _Attention(transpose.args[0], locations, weights, samplers, points)
    n, queries, heads, size = found.sizes()
    _require_shape(planes, n * heads, size, value(found.value).shape[1])
    _require_shape(grids, n * heads, queries, sum(points), 2)
    _require_shape(locations, n, queries, heads, sum(points), 2)
    _require_shape(weights, n, queries, heads, sum(points))
    return found


def _match(output: Node) -> _Attention:
    total = _source(planes := _unswapped(output), aten.sum)
    _require(len(total.args) > 1 and total.args[1] in ([-1], [3]))
    product = _source(total.args[0], aten.mul)
    samples, weights = sorted(product.args, key=lambda x: family(_source(x)) in _TRANSPOSES)
    joined = _source(samples, aten.stack, aten.cat, aten.concat)
    is_flat = family(joined) is not aten.stack
    _require(joined.args[1:] in ((3,), (-1 if is_flat else -2,)))
    samplers = [_source(part, aten.grid_sampler_2d, aten.grid_sampler) for part in joined.args[0]]
    _require(
        all(
            sampler.args[2:] == _BILINEAR_WITH_ZEROS and value(sampler).ndim == 4
            for sampler in samplers
        )
    )
    found = (_match_flat_levels if is_flat else _match_levels)(samplers, _unswapped(weights))

    n, queries, heads, size = found.sizes()
    for sampler, part, points in zip(samplers, joined.args[0], found.points, strict=True):
        _require_shape(sampler, n * heads, size, queries, points)
        _require_shape(part, n * heads, size, queries, points)
    for node in (samples, product, total.args[0]):
        _require_shape(node, n * heads, size, queries, sum(found.points))
    _require_shape(weights, n * heads, 1, queries, sum(found.points))
    _require_shape(planes, n, heads * size, queries)
    _require(has_kernels(*map(value, (found.value, found.locations, found.weights, output))))
    return found


def _sides_of(image: Node) -> tuple[Any, ...]:
    """Numbers, or the nodes that its reshape has. Asking the image for them would keep it alive."""
    sides = list(value(image).shape[2:])
    if all(type(side) is int for side in sides):
        return tuple(sides)
    while _widens(image) or family(image) in _COPIES:
        image = image.args[0]
    _require(family(image) in _RESHAPES and always_equal([*map(value, image.args[1][2:])], sides))
    return tuple(image.args[1][2:])


def _level_tables(
    rewrite: Rewrite, sides: list[Any], rows: list[int], device: torch.device
) -> tuple[Node, Node]:
    """Each level gets that many `rows`.

    They are filled on the device, since a CUDA graph cannot capture a copy from the host.
    """

    def combine(function: Any, a: Any, b: Any) -> Any:
        return function(a, b) if type(a) is type(b) is int else rewrite.call(function, a, b)

    def table(numbers: list[Any]) -> Node:
        options = {"dtype": torch.int32, "device": device}
        parts = [rewrite.call(aten.full.default, [1], number, **options) for number in numbers]
        return rewrite.call(aten.cat.default, parts)

    start, shapes, starts = 0, [], []
    for number, (height, width) in enumerate(sides):
        shapes += [height, width] * rows[number]
        starts += [start] * rows[number]
        if number + 1 < len(sides):
            start = combine(operator.add, start, combine(operator.mul, height, width))
    return rewrite.call(aten.reshape.default, table(shapes), [-1, 2]), table(starts)


def _rows_of(found: _Attention) -> list[int]:
    """All of the operator's levels have the same number of points, so one may take several."""
    if value(found.locations).ndim == 6:
        return [1] * len(found.points)
    return [points // math.gcd(*found.points) for points in found.points]


def _rewrite(rewrite: Rewrite, output: Node) -> None:
    try:
        found = _match(output)
        sides = [_sides_of(sampler.args[0]) for sampler in found.samplers]
        _require(sum(rows := _rows_of(found)) <= _MOST_LEVELS)
    except _Mismatch:
        return
    device, dtype = value(output).device, value(output).dtype
    with rewrite.before(output):
        # All layers of a model have the same levels.
        key = (__name__, device, *sides, *rows)
        if key not in rewrite.shared:
            rewrite.shared[key] = _level_tables(rewrite, sides, rows, device)
        per_point = [found.locations, found.weights]
        if value(found.locations).ndim == 5:
            per_point = [rewrite.call(aten.unflatten.int, x, 3, [sum(rows), -1]) for x in per_point]
        inputs = found.value, *rewrite.shared[key], *per_point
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
