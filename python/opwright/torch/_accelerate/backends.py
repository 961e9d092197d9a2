"""The rewrite as a backend of TorchDynamo, with its fallbacks."""

import contextlib
import dataclasses
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.fx import GraphModule, Node

from opwright.torch._accelerate import substitution
from opwright.torch._accelerate.changes import Account, Norm, Outcome, Refusal, summary
from opwright.torch._accelerate.graphs import lowering, premises
from opwright.torch._accelerate.graphs.nodes import example, family
from opwright.torch._accelerate.graphs.program import Program
from opwright.torch._accelerate.graphs.rewrite import Pattern, Sites, Substitute, apply
from opwright.torch._accelerate.graphs.writes import write_in_place
from opwright.torch._accelerate.patterns import (
    NORM_SIGNS,
    PATTERNS,
    PATTERNS_FOR_COMPILERS,
    SIGNS,
    WEAK_SIGNS,
)
from opwright.torch._accelerate.signs import CONVOLUTIONS, has_sign

Compiled = Callable[..., Any]
Compiler = Callable[[GraphModule, list[Any]], Compiled]

# The key in a graph's `meta` of one more Watcher, for that graph alone.
WATCHER = "opwright_watcher"
_OVERLAP = "an input that is written shares its memory with another"


@dataclasses.dataclass
class Watcher:
    """Who is told what a graph does, and the `id` of the module whose own code the graph is."""

    owner: int | None = None
    accounts: Callable[[], Sequence[Account]] = list

    def joined_by(self, other: "Watcher") -> "Watcher":
        accounts = [*self.accounts(), *other.accounts()]
        return Watcher(other.owner or self.owner, accounts.copy)

    def expect(self, outcome: Outcome) -> Outcome:
        for account in self.accounts():
            account.expect(outcome)
        return outcome


@dataclasses.dataclass(eq=False)
class Backend:
    """With `must_rewrite`, it raises a Refusal where it would fall back."""

    watcher: Watcher = dataclasses.field(default_factory=Watcher)
    compiler: Compiler | None = None
    must_rewrite: bool = False
    graph_count: int = 0

    __name__ = "opwright"

    def __call__(self, graph: GraphModule, inputs: list[Any]) -> Compiled:
        self.graph_count += 1
        watcher = self.watcher.joined_by(graph.meta.pop(WATCHER, Watcher()))
        if not _may_gain(graph):
            return _recorded(self._compile(graph, inputs), Outcome())
        try:
            patterns = PATTERNS_FOR_COMPILERS if self.compiler else PATTERNS
            lowered, outcome = _rewritten(graph, patterns, watcher.owner)
        except Refusal as refusal:
            if self.must_rewrite:
                raise
            if refusal.is_news and not watcher.accounts():
                warnings.warn(f"opwright cannot rewrite a graph, because {refusal}", stacklevel=1)
            return self._fall_back(graph, inputs, watcher, str(refusal))
        if outcome.is_empty:  # Dynamo's own graph has fewer steps, and writes in place.
            return _recorded(self._compile(graph, inputs), watcher.expect(outcome))

        written = lowering.written_inputs(lowered)
        in_order = _with_substitutes(graph, watcher, _OVERLAP) if written else None
        if self.compiler is None:
            write_in_place(lowered.graph)
        lowering.transplant(lowered, graph)
        modes = premises.settled_modes(lowered.graph)
        with modes():
            rewritten = _recorded(self._compile(graph, inputs), watcher.expect(outcome), modes)
        if in_order is None:
            return rewritten
        return lambda *args: (in_order if premises.overlap(args, written) else rewritten)(*args)

    def _compile(self, graph: GraphModule, inputs: list[Any]) -> Compiled:
        return self.compiler(graph, inputs) if self.compiler else Program(graph)

    def _fall_back(
        self, graph: GraphModule, inputs: list[Any], watcher: Watcher, reason: str
    ) -> Compiled:
        if self.compiler is None:
            return _with_substitutes(graph, watcher, reason)
        sites = map(Sites(watcher.owner).of, filter(_is_norm, _all_nodes(graph)))
        outcome = Outcome(dict.fromkeys(sites, Norm(left_because=reason)), reason=reason)
        return _recorded(self.compiler(graph, inputs), watcher.expect(outcome))


def _rewritten(
    graph: GraphModule, patterns: Sequence[Pattern], owner: int | None
) -> tuple[GraphModule, Outcome]:
    """Leaves `graph` as it is."""
    if any(_is_norm(node) and node.graph is not graph.graph for node in _all_nodes(graph)):
        raise Refusal("a norm is inside a higher-order operator")
    try:
        lowered = lowering.lower(graph)
        return lowered, apply(patterns, lowered.graph, owner).outcome
    except Refusal:
        raise
    except Exception as error:
        reason = f"the rewrite failed ({summary(error)})"
        warnings.warn(f"opwright falls back, because {reason}", stacklevel=1)
        raise Refusal(reason, is_news=False) from error


def _all_nodes(graph: GraphModule) -> list[Node]:
    graphs = [part.graph for part in graph.modules() if isinstance(part, GraphModule)]
    return [node for each in graphs for node in each.nodes]


def _may_gain(graph: GraphModule) -> bool:
    nodes = _all_nodes(graph)
    called = list(map(_called_by, nodes))

    def has_any(signs: Sequence[object]) -> bool:
        return any(function in signs for function in called)

    has_images = any(getattr(example(node), "ndim", 0) >= 4 for node in nodes)
    return has_any(SIGNS) or has_sign(WEAK_SIGNS, has_any) and (has_any(CONVOLUTIONS) or has_images)


def _called_by(node: Node) -> object:
    method = getattr(torch.Tensor, node.target, None) if node.op == "call_method" else None
    return method or family(node)


def _is_norm(node: Node) -> bool:
    return family(node) in NORM_SIGNS


def _with_substitutes(graph: GraphModule, watcher: Watcher, reason: str) -> Compiled:
    """Runs Dynamo's graph in its own order, with each operator replaced alone."""
    outcome = watcher.expect(Outcome(reason=reason))

    norm_sites, detection_sites = Sites(watcher.owner), Sites(watcher.owner)

    def substitute(node: Node, found: Substitute) -> Compiled:
        function = node.target
        site = (detection_sites if found.detection else norm_sites).of(node)

        def call(*args: Any, **kwargs: Any) -> Any:
            result, left_because = substitution.call(found, function, args, kwargs)
            outcome.note_call(site, found.detection, left_because)
            return result

        return call

    targets = {
        node: substitute(node, found)
        for node in _all_nodes(graph)
        if (found := substitution.find(node.target))
    }
    for node in targets:
        if node.graph is not graph.graph:  # A higher-order operator runs its graphs itself.
            node.target = targets[node]
            node.graph.owning_module.recompile()
    return _recorded(Program(graph, targets), outcome)


class _Runs(threading.local):
    count = 0


_runs = _Runs()


def runs_on_this_thread() -> int:
    """How many graphs have started."""
    return _runs.count


def _recorded(
    compiled: Compiled, outcome: Outcome, modes: Any = contextlib.nullcontext
) -> Compiled:
    def run(*values: Any) -> Any:
        _runs.count += 1
        with modes():
            result = compiled(*values)
        outcome.happened()
        return result

    return run
