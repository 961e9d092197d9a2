"""What a pattern is, and what it is given to work with."""

import collections
import contextlib
import dataclasses
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import torch
from torch.fx import Graph, Node

from opwright.torch._accelerate import internals
from opwright.torch._accelerate.changes import Outcome, Site
from opwright.torch._accelerate.graphs import layouts
from opwright.torch._accelerate.graphs.nodes import calls, compute, is_pure, is_view, value


@dataclasses.dataclass(frozen=True)
class Substitute:
    """A stand-in for one function, in code that is not traced."""

    original: Any
    # It takes the same arguments, and returns a string to decline.
    call: Callable[..., Any]
    # What the report calls it, unless it is a group norm.
    detection: str | None = None


@dataclasses.dataclass(frozen=True)
class Pattern:
    """One rewrite of a functional ATen graph."""

    # `rewrite` is called for each node that calls one of `anchors`, in order, and may decline.
    anchors: Sequence[Any]
    rewrite: Callable[["Rewrite", Node], None]
    # The classes and functions, as a model's code spells them, that make it worth tracing.
    signs: Sequence[Any] = ()
    substitutes: Sequence[Substitute] = ()
    # These count only beside a convolution, since so much other code has them too.
    weak_signs: Sequence[Any] = ()
    # False if it only makes up for PyTorch's eager kernels. Exported programs go without it too.
    helps_compilers: bool = True


class Sites:
    """Numbers the calls that each module makes. `owner` makes those that no other module does."""

    def __init__(self, owner: int | None) -> None:
        self._owner = owner
        self._counts = collections.Counter[int | None]()

    def of(self, node: Node) -> Site:
        module = internals.calling_module_id(node) or self._owner
        self._counts[module] += 1
        return Site(module, self._counts[module] - 1)


class Rewrite:
    """One graph's rewrite. A replacement may have any strides: `layouts` sees to the rest."""

    def __init__(self, graph: Graph, owner: int | None) -> None:
        self.graph = graph
        self.outcome = Outcome()
        self.norm_sites = Sites(owner)
        self.convolution_sites = Sites(owner)
        self._detection_sites = Sites(owner)
        self._scatter_sites = Sites(owner)
        # What a pattern has added once, for all of its later matches to use.
        self.shared: dict[Any, Any] = {}
        self.layouts = layouts.Layouts(graph)
        self._origin: dict[str, Any] = {}

    @property
    def has_gained(self) -> bool:
        """Whether one of our norms is in the graph."""
        return any(not norm.left_because for norm in self.outcome.norms.values())

    def note_detection(self, node: Node, kind: str) -> None:
        self.outcome.detection[self._detection_sites.of(node)] = kind

    def note_scatter(self, node: Node, kind: str) -> None:
        self.outcome.scatters[self._scatter_sites.of(node)] = kind

    @contextlib.contextmanager
    def before(self, node: Node) -> Iterator[None]:
        """Where `call` adds its nodes."""
        self._origin = {key: node.meta[key] for key in _ORIGIN if key in node.meta}
        with self.graph.inserting_before(node):
            yield

    def call(self, target: Callable[..., Any], *args: Any, **kwargs: Any) -> Node:
        """Adds a node, which must take operands of any strides."""
        node = self.graph.call_function(target, args, kwargs)
        node.meta.update(self._origin, val=compute(target, args, kwargs))
        self.layouts.added.add(node)
        return node

    def size(self, node: Node, axis: int) -> Any:
        size = value(node).shape[axis]
        return size if type(size) is int else self.call(torch.ops.aten.sym_size.int, node, axis)

    def replace(self, old: Node, new: Node) -> None:
        """For the users that come after `new`, which is from `call`."""
        new.meta["val"] = value(old)
        self.layouts.loose.add(new)
        old.replace_all_uses_with(new, delete_user_cb=lambda user: user > new)
        self.discard(old)

    def discard(self, node: Node) -> None:
        """Erases it if it is unused, and then likewise what it used."""
        pending = {node}
        while pending:
            node = max(pending)
            pending.remove(node)
            if not node.users and is_pure(node):
                pending.update(node.all_input_nodes)
                self.graph.erase_node(node)


_ORIGIN = ("nn_module_stack", "stack_trace", "torch_fn")


def apply(patterns: Iterable[Pattern], graph: Graph, owner: int | None = None) -> Rewrite:
    rewrite = Rewrite(graph, owner)
    with internals.computing_on_fakes(list(map(value, graph.nodes))):
        for node in reversed(graph.nodes):  # These would count as readers.
            if not node.users and (is_view(node) or calls(node, operator.getitem)):
                graph.erase_node(node)
        for pattern in patterns:
            for node in graph.nodes:
                if calls(node, *pattern.anchors) and node not in rewrite.layouts.added:
                    pattern.rewrite(rewrite, node)
        rewrite.layouts.confine()
    graph.lint()
    return rewrite
