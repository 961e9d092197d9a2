"""Lets rewrites change strides, and keeps that from whatever could tell.

A value whose strides may differ from the traced ones is *loose*. Only calls that are known not to
care are given one. The others, and the graph's outputs, get it back in the traced layout.
"""

import operator
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import guard_or_false
from torch.nn import functional

from opwright.torch._accelerate import internals
from opwright.torch._accelerate.graphs.nodes import (
    calls,
    compute,
    family,
    has_tag,
    is_tensor,
    is_view,
    readers,
    readers_through_views,
    value,
)

aten = torch.ops.aten


def _families(names: str) -> set[Any]:
    return {getattr(aten, name) for name in names.split() if hasattr(aten, name)}


# They take any strides, as do pointwise operators. Their results' strides follow their operands'.
_FOLLOWERS = {functional.interpolate} | _families(
    """_to_copy clone cat stack mean sum amax amin var var_mean linalg_vector_norm _softmax softmax
    pad constant_pad_nd reflection_pad2d replication_pad2d avg_pool2d _adaptive_avg_pool2d
    adaptive_avg_pool2d max_pool2d max_pool2d_with_indices upsample_nearest2d upsample_bilinear2d
    convolution _native_batch_norm_legit_no_training zeros_like ones_like full_like
    replication_pad3d avg_pool3d max_pool3d max_pool3d_with_indices upsample_nearest3d repeat"""
)
# They take any strides, and their results are contiguous.
_SETTLERS = _families("linear mm addmm bmm baddbmm layer_norm native_layer_norm")
# The views that go by indices, and not by addresses.
_VIEWS = {operator.getitem} | _families(
    """reshape squeeze unsqueeze permute transpose t slice select split split_with_sizes unbind
    expand alias detach"""
)
# Some of PyTorch's channels-last kernels index with 32 bits.
_MOST_ELEMENTS = 2**31 - 1


class Layouts:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.loose: set[Node] = set()
        self.added: set[Node] = set()  # These take any strides.

    def confine(self) -> None:
        """Starts from the values that rewrites have left loose, and follows where they lead."""
        for node in self._graph.nodes:
            # With no writes left the two are the same, except that this one takes any strides.
            if calls(node, aten.view.default, aten._unsafe_view.default):
                node.target = aten.reshape.default
        for node in list(self._graph.nodes):
            if self._is_needless_copy(node):
                node.target, node.kwargs = aten.alias.default, {}
                self.loose.add(node)
            if node in self.loose:
                self._confine(node)

    def _confine(self, node: Node) -> None:
        strict = [user for user in readers(node) if is_tensor(node) and not self._tolerates(user)]
        if strict == readers(node) and calls(node, aten.clone.default):
            if value(node).is_contiguous():  # One copy will do, as for a cache that is returned.
                node.update_kwarg("memory_format", torch.contiguous_format)
                return
        if strict:
            with self._graph.inserting_before(min(strict)):
                restored = self._in_traced_layout(node)
            for user in strict:
                user.replace_input_with(node, restored)
        for user in readers(node):
            if user not in self.added and family(user) not in _SETTLERS:
                self.loose.add(user)

    def _tolerates(self, user: Node) -> bool:
        # A copy of a view would no longer share memory with anything, so its base is restored.
        others = readers_through_views(user) if is_view(user) and user not in self.added else ()
        return all(map(self._takes_any_strides, (user, *others)))

    def _takes_any_strides(self, node: Node) -> bool:
        if node in self.added or family(node) in _VIEWS:
            return True
        if has_tag(node, torch.Tag.nondeterministic_seeded):  # It draws in the order of memory.
            return False
        is_known = family(node) in _FOLLOWERS or family(node) in _SETTLERS
        is_pointwise = has_tag(node, torch.Tag.pointwise) and node.target.namespace == "aten"
        return (is_known and is_small(node, *node.all_input_nodes)) or is_pointwise

    def _is_needless_copy(self, node: Node) -> bool:
        """Such as the `contiguous` that would undo channels last just before a convolution."""
        if not calls(node, aten.clone.default):
            return False
        source = value(node.args[0])
        is_channels_last = source.ndim in (4, 5) and guard_or_false(source.stride(1) == 1)
        if node.args[0] not in self.loose and not (is_channels_last and self.loose):
            return False
        return all(map(self._tolerates, readers(node)))

    def _in_traced_layout(self, node: Node) -> Node:
        """Costs nothing if it is in that layout already."""
        if value(node).is_contiguous():
            return self._call(aten.contiguous.default, node)
        order = list(value(node).dim_order())
        inverse = [order.index(axis) for axis in range(len(order))]
        dense = self._call(aten.contiguous.default, self._call(aten.permute.default, node, order))
        return self._call(aten.permute.default, dense, inverse)

    def _call(self, target: Any, *args: Any) -> Node:
        node = self._graph.call_function(target, args)
        node.meta.update(args[0].meta, val=compute(target, args, {}))
        self.added.add(node)
        return node


def sees_memory(reader: Node) -> bool:
    """Whether it could tell a copy from the original."""
    if reader.op == "output" or internals.is_mutating(reader.target):
        return True
    if family(reader) in (aten.as_strided, aten.as_strided_scatter, aten.sym_storage_offset):
        return True
    return getattr(reader.target, "namespace", "aten") != "aten"


def is_small(*nodes: Node) -> bool:
    tensors = [value(node) for node in nodes if is_tensor(node)]
    return all(guard_or_false(tensor.numel() <= _MOST_ELEMENTS) for tensor in tensors)
