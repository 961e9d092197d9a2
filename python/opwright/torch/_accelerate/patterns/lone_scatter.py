"""A scatter of whole rows, whose updates come from no gather, goes to our kernels if it is large.

Ours read an expanded index once for each row. With an index for each element they are no faster on
a CPU, once PyTorch's refusal of negative ones is paid for.
"""

import math

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import (
    guard_or_false,
    guard_or_true,
    statically_known_true,
)

from opwright.torch._accelerate.graphs.index_errors import note_index_checks
from opwright.torch._accelerate.graphs.nodes import always_equal, calls, value
from opwright.torch._accelerate.graphs.rewrite import Pattern, Rewrite
from opwright.torch._accelerate.patterns import message_passing, scatters
from opwright.torch._accelerate.patterns.kernels import FLOATS
from opwright.torch._accelerate.patterns.messages import Messages
from opwright.torch._accelerate.patterns.scatters import Index, Scatter

aten = torch.ops.aten

# Below these PyTorch's are as fast, or faster where they can work in place.
_LEAST_WIDTH = 4
_LEAST_ELEMENTS = {"cpu": 1 << 17, "cuda": 1 << 24}
_LEAST_UPDATES_A_ROW = 2


def _rewrite(rewrite: Rewrite, node: Node) -> None:
    scatter = scatters.read(node)
    if scatter is None or not _is_worthwhile(scatter):
        return
    if not scatter.include_self:
        if message_passing.suits(scatter):
            _replace_with_messages(rewrite, scatter)
    elif value(scatter.data).dtype in FLOATS or _is_of_integers(scatter):
        _replace(rewrite, scatter)


def _is_of_integers(scatter: Scatter) -> bool:
    """PyTorch does not promise how their mean is rounded."""
    return value(scatter.data).dtype in (torch.int32, torch.int64) and scatter.reduction != "mean"


def _is_worthwhile(scatter: Scatter) -> bool:
    data, updates, axis = value(scatter.data), value(scatter.updates), scatter.index.axis
    has_rows = all(always_equal(size, 1) for size in scatter.index.shape[axis + 1 :])
    # PyTorch's index_put is slow at any width.
    least_width = 1 if calls(scatter.node, aten.index_put.default) else _LEAST_WIDTH
    return (
        has_rows
        and not statically_known_true(updates.numel() < _LEAST_ELEMENTS[data.device.type])
        and guard_or_true(math.prod(data.shape[axis + 1 :]) >= least_width)
        and guard_or_true(updates.shape[axis] >= _LEAST_UPDATES_A_ROW * data.shape[axis])
    )


def _replace(rewrite: Rewrite, scatter: Scatter) -> None:
    index = scatter.index
    if not index.wraps and not guard_or_false(value(index.node).numel() > 0):
        return
    with rewrite.before(scatter.node):
        if not index.wraps:
            # Ours would count a negative index from the end. This has PyTorch refuse it.
            least = rewrite.call(aten.amin.default, index.node)
            rewrite.call(aten.index_select.default, scatter.data, index.axis, least)
        indices = index.node
        if value(indices).ndim == 1:
            shape = [-1 if axis == index.axis else 1 for axis in range(len(index.shape))]
            indices = rewrite.call(aten.reshape.default, indices, shape)
        sizes = scatters.sizes_of(rewrite, scatter.updates)
        result = rewrite.call(
            torch.ops.opwright.ScatterElements.default,
            scatter.data,
            rewrite.call(aten.expand.default, indices, sizes),
            scatter.updates,
            index.axis,
            scatter.reduction,
            int(scatter.repeats_its_bits),
        )
    note_index_checks(result)
    rewrite.note_scatter(scatter.node, "scatter")
    rewrite.replace(scatter.node, result)


def _replace_with_messages(rewrite: Rewrite, scatter: Scatter) -> None:
    """ScatterElements cannot leave the data out, so each update is the source of its own edge."""
    updates, axis = scatter.updates, scatter.index.axis
    with rewrite.before(scatter.node):
        edges = rewrite.size(updates, axis)
        numbers = rewrite.call(aten.arange.default, edges, device=value(updates).device)
    sources = Index(numbers, axis, scatter.index.shape)
    message_passing.replace(rewrite, scatter, Messages(updates, sources, steps=[updates]))


# A compiler fuses a scatter with whatever makes its updates, which saves more.
PATTERN = Pattern(scatters.ANCHORS, _rewrite, helps_compilers=False)
