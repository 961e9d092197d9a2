"""Makes writes to slices, and scatters, in place again, once the rewrite is over.

In a functional graph each of them copies its whole tensor, so a loop that fills a video frame by
frame would take quadratic time. Compilers undo that themselves.
"""

import operator
from typing import Any

import torch
from torch.fx import Graph, Node

from opwright.torch._accelerate import internals
from opwright.torch._accelerate.graphs.nodes import (
    always_equal,
    calls,
    is_view,
    readers_through_views,
    value,
)

aten = torch.ops.aten

_VIEW_OF = {
    aten.slice_scatter.default: aten.slice.Tensor,
    aten.select_scatter.default: aten.select.int,
}
_IN_PLACE = {
    aten.index_add.default: aten.index_add_.default,
    aten.index_copy.default: aten.index_copy_.default,
    aten.index_put.default: aten.index_put_.default,
    aten.index_reduce.default: aten.index_reduce_.default,
    aten.scatter.src: aten.scatter_.src,
    aten.scatter.value: aten.scatter_.value,
    aten.scatter_add.default: aten.scatter_add_.default,
    aten.scatter_reduce.two: aten.scatter_reduce_.two,
}


def write_in_place(graph: Graph) -> None:
    """The inputs that the graph writes must share their memory with no other."""
    copies = graph.find_nodes(op="call_function", target=aten.copy_.default)
    final_copies = {copy.args[0]: copy for copy in copies}
    for node in list(graph.nodes):
        if calls(node, *_VIEW_OF) and _may_overwrite(node, final_copies):
            _overwrite(node)
        elif calls(node, *_IN_PLACE) and _may_scatter_in_place(node, final_copies):
            node.target = _IN_PLACE[node.target]
            node.replace_all_uses_with(node.args[0])
    for copy in copies:
        if copy.args[0] is copy.args[1]:
            graph.erase_node(copy)


def _base(node: Node) -> Node:
    return _base(node.args[0]) if is_view(node) else node


def _may_overwrite(scatter: Node, final_copies: dict[Node, Node]) -> bool:
    """Whether nothing needs the old values of the tensor that it starts from."""
    target = scatter.args[0]
    base = _base(target)
    others = [each for each in internals.leaves(scatter.args[1:]) if isinstance(each, Node)]
    if base in map(_base, others) or any(always_equal(step, 0) for step in value(target).stride()):
        return False
    later = [reader for reader in readers_through_views(base) if reader > scatter]
    if base not in final_copies:
        return _is_new_memory(base) and not later
    # The input is to be overwritten anyway, and the only reads of it after that are of new values.
    is_returned = any(reader.op == "output" for reader in readers_through_views(scatter))
    return target is base and not is_returned and all(each >= final_copies[base] for each in later)


def _may_scatter_in_place(scatter: Node, final_copies: dict[Node, Node]) -> bool:
    """The result must also look the same: a view could show in its strides or its storage."""
    target = scatter.args[0]
    has_same_strides = always_equal(value(target).stride(), value(scatter).stride())
    return not is_view(target) and has_same_strides and _may_overwrite(scatter, final_copies)


def _is_new_memory(node: Node) -> bool:
    maker = node.args[0] if calls(node, operator.getitem) else node
    return getattr(maker.target, "namespace", None) in ("aten", "opwright")


def _overwrite(scatter: Node) -> None:
    """`x[a, b] = v` has become a scatter into x of a scatter into x[a] of a copy of v."""
    graph, target = scatter.graph, scatter.args[0]
    source, region, expected = scatter, target, target
    replaced = []
    with graph.inserting_before(scatter):
        while calls(source, *_VIEW_OF) and source.args[0] is expected:
            view, indices = _VIEW_OF[source.target], source.args[2:]
            region = graph.call_function(view, (region, *indices), source.kwargs)
            replaced.append(source)
            source = source.args[1]
            inner = source.args[0] if calls(source, *_VIEW_OF) and len(source.users) == 1 else None
            is_apart = inner is not None and _base(source.args[1]) is not _base(target)
            expected = inner if is_apart and _is_view_of(inner, view, expected, indices) else None
        if calls(source, aten.copy.default) and _base(source.args[1]) is not _base(target):
            replaced.append(source)
            source = source.args[1]
        graph.call_function(aten.copy_.default, (region, source))
    scatter.replace_all_uses_with(target)
    for node in replaced:
        if not node.users:
            graph.erase_node(node)


def _is_view_of(node: Node, view: Any, base: Node, indices: tuple[Any, ...]) -> bool:
    return calls(node, view) and node.args == (base, *indices)
