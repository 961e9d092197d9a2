"""A gather, any weights and a scatter are one operator, which never stores the messages."""

import functools
import math
from typing import Any

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import guard_or_true, statically_known_true

from opwright.torch._accelerate.graphs import shape_readers
from opwright.torch._accelerate.graphs.index_errors import note_index_checks
from opwright.torch._accelerate.graphs.nodes import always_equal, family, value
from opwright.torch._accelerate.graphs.rewrite import Pattern, Rewrite
from opwright.torch._accelerate.patterns import kernels, scatters
from opwright.torch._accelerate.patterns.messages import Messages, Weight, find
from opwright.torch._accelerate.patterns.scatters import Index, Scatter

aten = torch.ops.aten

# Measured on a CPU. Below these, PyTorch's gather and scatter together are as fast.
_LEAST_WIDTH = 4
_LEAST_ELEMENTS = 8192
# The operator goes over every row of its result, and of an x that must be copied first.
_MOST_ROWS_AN_EDGE = 4
# From its spec.
_LARGEST_EXTENT = 2_000_000_000

_FILLS = {
    **dict.fromkeys((aten.zeros, aten.new_zeros, aten.zeros_like, aten.zero), 0),
    **dict.fromkeys((aten.ones, aten.new_ones, aten.ones_like), 1),
    # These have it as their last argument.
    **dict.fromkeys((aten.full, aten.new_full, aten.full_like, aten.fill)),
}


def suits(scatter: Scatter) -> bool:
    """Whether the operator can do that scatter, and is worth calling for it."""
    data, axis = value(scatter.data), scatter.index.axis
    rows, edges = data.shape[axis], scatter.index.shape[axis]
    width = math.prod(size for at, size in enumerate(data.shape) if at != axis)
    # A guard on the size of a graph would have it traced again as graphs grow and shrink.
    is_small = statically_known_true(edges * width < _LEAST_ELEMENTS)
    return (
        scatter.index.is_list
        and kernels.has_kernels(data)
        and kernels.is_proven_for(data)
        and not is_small
        and guard_or_true(width >= _LEAST_WIDTH)
        and guard_or_true(rows <= _MOST_ROWS_AN_EDGE * edges)
        and all(guard_or_true(size <= _LARGEST_EXTENT) for size in (rows, edges, width))
    )


def _rewrite(rewrite: Rewrite, node: Node) -> None:
    scatter = scatters.read(node)
    messages = find(scatter) if scatter else None
    if scatter and messages and _is_worth_reading(scatter, messages) and suits(scatter):
        replace(rewrite, scatter, messages)


def _is_worth_reading(scatter: Scatter, messages: Messages) -> bool:
    x, axis = value(messages.x), scatter.index.axis
    is_in_place = axis == 0 and x.dtype == value(scatter.data).dtype and x.is_contiguous()
    most_rows = _LARGEST_EXTENT if is_in_place else _MOST_ROWS_AN_EDGE * scatter.index.shape[axis]
    return bool(guard_or_true(x.shape[axis] <= most_rows))


def replace(rewrite: Rewrite, scatter: Scatter, messages: Messages) -> None:
    with rewrite.before(scatter.node):
        result = _Call(rewrite, scatter, messages).add()
    parts = ["gather"] * (messages.x is not scatter.updates) + ["weights"] * bool(messages.weights)
    rewrite.note_scatter(scatter.node, " + ".join([*parts, "scatter"]))
    rewrite.replace(scatter.node, result)
    shape_readers.release(rewrite, messages.steps)


class _Call:
    """Adds the operator, with each operand as rows: the axis first, and the rest as weighted."""

    def __init__(self, rewrite: Rewrite, scatter: Scatter, messages: Messages) -> None:
        self._rewrite = rewrite
        self._call = rewrite.call
        self._scatter = scatter
        self._messages = messages
        self._axis = scatter.index.axis
        self._dtype = value(scatter.data).dtype

    def add(self) -> Node:
        scatter, messages = self._scatter, self._messages
        indices = scatter.index, messages.sources
        is_narrow = all(value(index.node).dtype == torch.int32 for index in indices)
        targets, sources = (self._listed(index, is_narrow) for index in indices)
        result = self._call(
            torch.ops.opwright.GatherScatter.default,
            self._filled_rows() or self._as_rows(scatter.data, messages.frame),
            self._as_rows(self._cast(messages.x, self._dtype), messages.frame),
            sources,
            targets,
            self._weights(),
            scatter.reduction,
            int(scatter.include_self),
            int(scatter.repeats_its_bits),
            int(messages.sources.wraps),
            int(scatter.index.wraps),
        )
        note_index_checks(result)
        if self._axis != 0:
            return self._call(aten.movedim.int, result, 0, self._axis)
        return self._as_rows(result, scatter.updates)

    def _cast(self, node: Node, dtype: torch.dtype) -> Node:
        is_so = value(node).dtype == dtype
        return node if is_so else self._call(aten._to_copy.default, node, dtype=dtype)

    def _listed(self, index: Index, is_narrow: bool) -> Node:
        node = self._cast(index.node, torch.int32 if is_narrow else torch.int64)
        return node if value(node).ndim == 1 else self._call(aten.reshape.default, node, [-1])

    def _as_rows(self, node: Node, like: Node) -> Node:
        if self._axis != 0:  # The messages then keep one shape throughout.
            return self._call(aten.movedim.int, node, self._axis, 0)
        if always_equal(list(value(node).shape[1:]), list(value(like).shape[1:])):
            return node
        row = [self._rewrite.size(like, axis) for axis in range(1, value(like).ndim)]
        return self._call(aten.reshape.default, node, [self._rewrite.size(node, 0), *row])

    def _filled_rows(self) -> Node | None:
        """One value for each row, in the place of data that is all the same."""
        data = self._scatter.data
        if family(data) not in _FILLS:
            return None
        fill = data.args[-1] if _FILLS[family(data)] is None else _FILLS[family(data)]
        if not isinstance(fill, int | float):
            return None
        sizes = next((each for each in data.args if isinstance(each, list | tuple)), None)
        rows = sizes[self._axis] if sizes else self._rewrite.size(data.args[0], self._axis)
        return self._call(aten.new_full.default, self._messages.x, [rows], fill, dtype=self._dtype)

    def _weights(self) -> Node | None:
        """The operator takes them along the edges, and then the first few axes of a row."""
        if not self._messages.weights:
            return None
        factors = map(self._factor, self._messages.weights)
        product = functools.reduce(functools.partial(self._call, aten.mul.Tensor), factors)
        frame, shape = self._messages.frame, value(product).shape
        axes = [self._axis, *(axis for axis in range(len(shape)) if axis != self._axis)]
        varying = [at for at, size in enumerate(shape) if not always_equal(size, 1)]
        needed = axes[: max(varying, default=0) + 1]
        if always_equal(list(shape[: len(needed)]), [value(frame).shape[at] for at in needed]):
            return product
        sizes: list[Any] = [self._rewrite.size(frame, axis) for axis in needed]
        return self._call(aten.expand.default, product, sizes + [1] * (len(shape) - len(needed)))

    def _factor(self, weight: Weight) -> Node:
        node = self._cast(scatters.before_broadcasts(weight.node), self._dtype)
        for _ in range(value(weight.step).ndim - value(node).ndim):
            node = self._call(aten.unsqueeze.default, node, 0)
        if weight.divides:
            node = self._call(aten.reciprocal.default, node)
        return self._call(aten.movedim.int, node, self._axis, 0) if self._axis != 0 else node


PATTERN = Pattern(scatters.ANCHORS, _rewrite, signs=scatters.SIGNS)
