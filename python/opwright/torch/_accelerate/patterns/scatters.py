"""PyTorch's scatters with a reduction, read into one form."""

import dataclasses
from typing import Any

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import guard_or_false, sym_eq

from opwright.torch._accelerate.graphs.nodes import always_equal, calls, family, is_tensor, value
from opwright.torch._accelerate.graphs.rewrite import Rewrite
from opwright.torch._accelerate.patterns.kernels import is_on_our_devices

aten = torch.ops.aten

ANCHORS = (
    aten.scatter_add.default,
    aten.scatter_reduce.two,
    aten.index_add.default,
    aten.index_reduce.default,
    aten.index_put.default,
)
SIGNS = [
    getattr(owner, spelling)
    for name in ("scatter_add", "scatter_reduce", "index_add", "index_reduce", "index_put")
    for spelling in (name, f"{name}_")
    for owner in (torch, torch.Tensor, aten)
    if hasattr(owner, spelling)
]

_REDUCTIONS = {"sum": "add", "prod": "mul", "amin": "min", "amax": "max", "mean": "mean"}
_BROADCASTS = (aten.expand, aten.expand_as, aten.broadcast_to)
COPIES = (aten.clone, aten.contiguous, aten.alias, aten.detach)


@dataclasses.dataclass
class Index:
    """Indices along `axis` of a tensor, from before anything repeated them along the others."""

    node: Node
    axis: int
    # As they broadcast against the tensor, with its rank.
    shape: list[Any]
    # Whether a negative one counts from the end. Otherwise it is an error.
    wraps: bool = False

    @property
    def is_list(self) -> bool:
        """Whether each names a whole slice."""
        others = (size for axis, size in enumerate(self.shape) if axis != self.axis)
        return all(always_equal(size, 1) for size in others)


@dataclasses.dataclass
class Scatter:
    """`updates` has the shape of `data`, except along the index's axis."""

    node: Node
    data: Node
    index: Index
    updates: Node
    reduction: str
    include_self: bool

    @property
    def repeats_its_bits(self) -> bool:
        """On a GPU, PyTorch sorts for this one and uses atomics for the others."""
        return calls(self.node, aten.index_put.default)


def read(node: Node) -> Scatter | None:
    """For a call of one of ANCHORS. None if it does more than our operators do."""
    data = node.args[0]
    reduction, index = "sum", None
    if calls(node, aten.index_put.default):
        _, subscripts, updates, *accumulate = node.args
        if any(accumulate) or node.kwargs.get("accumulate"):
            index = subscript_index(subscripts, data)
    else:
        _, axis, indices, updates, *named = node.args
        reduction = named[0] if named else reduction
        if family(node) in (aten.index_add, aten.index_reduce):
            index = list_index(indices, axis, data)
        else:
            index = element_index(indices, axis, updates)
    alpha = node.kwargs.get("alpha", 1)
    if index is None or isinstance(alpha, Node) or alpha != 1 or reduction not in _REDUCTIONS:
        return None
    if not (covers(index, data, updates) and is_on_our_devices(value(data))):
        return None
    include_self = node.kwargs.get("include_self", True)
    return Scatter(node, data, index, updates, _REDUCTIONS[reduction], include_self)


def covers(index: Index, whole: Node, picked: Node) -> bool:
    """Whether `picked` is like `whole`, but with a slice for each index."""
    shape = list(value(whole).shape)
    shape[index.axis : index.axis + 1] = [index.shape[index.axis]]
    return (
        _has_shape(picked, shape)
        and value(picked).dtype == value(whole).dtype
        and value(picked).device == value(whole).device == value(index.node).device
    )


def list_index(indices: Any, axis: int, tensor: Node, wraps: bool = False) -> Index | None:
    """As `index_select` and `index_add` take them."""
    rank = value(tensor).ndim
    if rank == 0 or not _are_integers(indices) or value(indices).ndim != 1:
        return None
    shape = [value(indices).shape[0] if at == axis % rank else 1 for at in range(rank)]
    return Index(indices, axis % rank, shape, wraps)


def subscript_index(subscripts: list[Any], tensor: Node) -> Index | None:
    """As in `tensor[:, indices]`."""
    axes = [axis for axis, each in enumerate(subscripts) if each is not None]
    return list_index(subscripts[axes[0]], axes[0], tensor, wraps=True) if len(axes) == 1 else None


def element_index(indices: Node, axis: int, picked: Node) -> Index | None:
    """As `gather` and `scatter_add` take them, with one for each element of `picked`."""
    rank = value(picked).ndim
    if rank == 0 or not _are_integers(indices):
        return None
    if not _has_shape(indices, list(value(picked).shape)):
        return None
    narrow = before_broadcasts(indices)
    return Index(narrow, axis % rank, padded_shape(narrow, rank))


def before_broadcasts(node: Node) -> Node:
    while family(node) in (*_BROADCASTS, *COPIES) or _repeats_only_ones(node):
        node = node.args[0]
    return node


def padded_shape(node: Node, rank: int) -> list[Any]:
    """With extents of 1 in front, as broadcasting has it."""
    return [*[1] * (rank - value(node).ndim), *value(node).shape]


def sizes_of(rewrite: Rewrite, node: Node) -> list[Any]:
    return [rewrite.size(node, axis) for axis in range(value(node).ndim)]


def _repeats_only_ones(node: Node) -> bool:
    if not calls(node, aten.repeat.default):
        return False
    before = padded_shape(node.args[0], value(node).ndim)
    return all(
        always_equal(old, 1) or always_equal(old, new)
        for old, new in zip(before, value(node).shape, strict=True)
    )


def _has_shape(node: Node, shape: list[Any]) -> bool:
    """A width may be a number in one place and a symbol in another. A guard on it is free."""
    return bool(guard_or_false(sym_eq(list(value(node).shape), shape)))


def _are_integers(indices: Any) -> bool:
    return is_tensor(indices) and value(indices).dtype in (torch.int32, torch.int64)
