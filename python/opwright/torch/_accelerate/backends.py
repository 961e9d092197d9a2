"""The rewrite as a backend of TorchDynamo, with its fallbacks."""

import contextlib
import dataclasses
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.fx import GraphModule, Node

from opwright.torch._accelerate import internals, substitution
from opwright.torch._accelerate.changes import Account, Norm, Outcome, Refusal, Site, summary
from opwright.torch._accelerate.graphs import lowering
from opwright.torch._accelerate.graphs.nodes import family, is_autocast_on
from opwright.torch._accelerate.graphs.program import Program
from opwright.torch._accelerate.graphs.rewrite import Pattern, Sites, apply
from opwright.torch._accelerate.graphs.writes import write_in_place
from opwright.torch._accelerate.patterns import PATTERNS, PATTERNS_FOR_COMPILERS, SIGNS, SUBSTITUTES

Compiled = Callable[..., Any]
Compiler = Callable[[GraphModule, list[Any]], Compiled]

_WATCHER = "opwright_watcher"
_OVERLAP = "an input that is written shares its memory with another"


@dataclasses.dataclass
class Watcher:
    """Who is told what a graph does, and the `id` of the module whose own code the graph is."""

    owner: int | None = None
    accounts: Callable[[], Sequence[Account]] = list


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
        joined: Watcher = graph.meta.pop(_WATCHER, Watcher())
        owner = joined.owner or self.watcher.owner
        accounts = [*self.watcher.accounts(), *joined.accounts()]

        def new_outcome(reason: str | None = None) -> Outcome:
            outcome = Outcome(reason=reason)
            for account in accounts:
                account.expect(outcome)
            return outcome

        if not any(map(_is_sign, _all_nodes(graph))):
            return _recorded(self._compile(graph, inputs), Outcome())
        try:
            patterns = PATTERNS_FOR_COMPILERS if self.compiler else PATTERNS
            aten, outcome = _rewritten(graph, patterns, owner)
        except Refusal as refusal:
            if self.must_rewrite:
                raise
            if not accounts and refusal.is_news:
                warnings.warn(f"opwright cannot rewrite a graph, because {refusal}", stacklevel=1)
            return self._unrewritten(graph, inputs, owner, new_outcome(str(refusal)))

        for account in accounts:
            account.expect(outcome)
        written = lowering.written_inputs(aten)
        as_written = _with_substitutes(graph, owner, new_outcome(_OVERLAP)) if written else None
        if self.compiler is None:
            write_in_place(aten.graph)
        lowering.transplant(aten, graph)
        settled = _settled_modes(aten)
        with settled():
            rewritten = _recorded(self._compile(graph, inputs), outcome, settled)
        if as_written is None:
            return rewritten
        # Dynamo does not guard on which inputs share memory.
        return lambda *values: (as_written if _overlap(values, written) else rewritten)(*values)

    def _compile(self, graph: GraphModule, inputs: list[Any]) -> Compiled:
        return self.compiler(graph, inputs) if self.compiler else Program(graph)

    def _unrewritten(
        self, graph: GraphModule, inputs: list[Any], owner: int | None, outcome: Outcome
    ) -> Compiled:
        if self.compiler is None:
            return _with_substitutes(graph, owner, outcome)
        sites = Sites(owner)
        for node in filter(_is_sign, _all_nodes(graph)):
            outcome.norms[sites.of(node)] = Norm(left_because=outcome.reason)
        return _recorded(self._compile(graph, inputs), outcome)


def _rewritten(
    graph: GraphModule, patterns: Sequence[Pattern], owner: int | None
) -> tuple[GraphModule, Outcome]:
    """Leaves `graph` as it is."""
    if any(_is_sign(node) and node.graph is not graph.graph for node in _all_nodes(graph)):
        raise Refusal("a norm is inside a higher-order operator")
    try:
        aten = lowering.lower(graph)
        return aten, apply(patterns, aten.graph, owner).outcome
    except Refusal:
        raise
    except Exception as error:
        reason = f"the rewrite failed ({summary(error)})"
        warnings.warn(f"opwright falls back, because {reason}", stacklevel=1)
        raise Refusal(reason, is_news=False) from error


def _all_nodes(graph: GraphModule) -> list[Node]:
    graphs = [part.graph for part in graph.modules() if isinstance(part, GraphModule)]
    return [node for each in graphs for node in each.nodes]


def _is_sign(node: Node) -> bool:
    return any(family(node) is sign for sign in SIGNS)


def _with_substitutes(graph: GraphModule, owner: int | None, outcome: Outcome) -> Compiled:
    """Runs Dynamo's graph in its own order, with each norm replaced alone."""

    def substitute(function: Compiled, site: Site) -> Compiled:
        def call(*args: Any, **kwargs: Any) -> Any:
            result, outcome.norms[site] = substitution.call(function, args, kwargs)
            return result

        return call

    sites = Sites(owner)
    nodes = [node for node in _all_nodes(graph) if node.target in SUBSTITUTES]
    targets = {node: substitute(node.target, sites.of(node)) for node in nodes}
    for node in nodes:
        if node.graph is not graph.graph:  # A higher-order operator runs its graphs itself.
            node.target = targets[node]
            node.graph.owning_module.recompile()
    return _recorded(Program(graph, targets), outcome)


def _settled_modes(aten: GraphModule) -> Callable[[], contextlib.AbstractContextManager[Any]]:
    """A context without autocast and gradients, whose effects the ATen graph has spelled out."""
    kinds = lowering.device_types(aten)
    casting = [kind for kind in kinds if is_autocast_on(kind)]
    if not casting and not torch.is_grad_enabled():
        return contextlib.nullcontext

    @contextlib.contextmanager
    def settled() -> Iterator[None]:
        with torch.no_grad(), contextlib.ExitStack() as stack:
            for kind in casting:
                stack.enter_context(torch.autocast(kind, enabled=False))
            yield

    return settled


def _overlap(values: Sequence[Any], written: Sequence[int]) -> bool:
    """Whether the storage of one of the `written` values overlaps another value's."""
    spans = {
        position: ((storage := value.untyped_storage()).data_ptr(), storage.nbytes())
        for position, value in enumerate(values)
        if isinstance(value, torch.Tensor)
    }
    spans_in_order = sorted((start, start + size, at) for at, (start, size) in spans.items())
    reach = reach_of_written = 0
    for start, end, position in spans_in_order:
        if start < (reach if position in written else reach_of_written):
            return True
        reach = max(reach, end)
        if position in written:
            reach_of_written = max(reach_of_written, end)
    return False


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


class _Joined:
    """Stands in front of the backend of one graph, in which accelerated modules are traced."""

    def __init__(self, backend: Compiler) -> None:
        self.backend = backend
        self.__name__ = getattr(backend, "__name__", "opwright")
        self.owner: int | None = None
        self.accounts: list[Account] = []

    def __call__(self, graph: GraphModule, inputs: list[Any]) -> Compiled:
        graph.meta[_WATCHER] = Watcher(self.owner, self.accounts.copy)
        is_ours = internals.backend_name(self.backend) in ("opwright", "opwright_inductor")
        return (self.backend if is_ours else Backend(compiler=self.backend))(graph, inputs)


def join_current_trace(module_id: int, account: Account) -> None:
    """Has the graph that Dynamo is building rewritten first, whatever its backend is."""
    try:
        trace = internals.CurrentTrace()
        if not isinstance(trace.backend, _Joined):
            trace.backend = _Joined(trace.backend)
        if trace.is_in_outermost_module:
            trace.backend.owner = trace.backend.owner or module_id
        trace.backend.accounts.append(account)
    except AttributeError as error:
        reason = f"PyTorch {torch.__version__} is not supported ({summary(error)})"
        warnings.warn(f"opwright cannot join this trace, because {reason}", stacklevel=1)
