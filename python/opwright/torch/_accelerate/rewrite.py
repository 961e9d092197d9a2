"""The passes in order, as a backend for Dynamo."""

import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import GraphModule, Node

from opwright.torch._accelerate import layouts
from opwright.torch._accelerate.changes import Norm, Report
from opwright.torch._accelerate.nodes import callee, is_tensor, value
from opwright.torch._accelerate.norms import replace_norm
from opwright.torch._accelerate.simplify import simplify
from opwright.torch._accelerate.writes import Writes


class Rewriting:
    """Rewrites a graph, and passes it on to another backend."""

    def __init__(self, backend: Callable[..., Any]) -> None:
        self.backend = backend
        self.__name__ = getattr(backend, "__name__", "opwright")
        # With the name of the module at which each one's trace starts. They are weak because
        # Dynamo keeps a backend where the garbage collector cannot see it.
        self.reports: weakref.WeakKeyDictionary[Report, str] = weakref.WeakKeyDictionary()

    def __call__(self, module: GraphModule, inputs: list[Any], **options: Any) -> Any:
        norms, convolutions = _rewrite(module)
        for report, entry in self.reports.items():
            _record(report, entry, norms, convolutions)
        return self.backend(module, inputs, **options)


def _rewrite(module: GraphModule) -> tuple[dict[Node, Norm], list[Node]]:
    graph = module.graph
    found = [node for node in graph.nodes if callee(node) == "group_norm"]
    if not found or any(map(_records_gradient, graph.nodes)):
        return {}, []
    traced = set(graph.nodes)
    writes = Writes(graph)
    simplify(graph, writes)
    loose: set[Node] = set()
    norms = {node: replace_norm(node, writes, loose) for node in found}
    convolutions = layouts.use_channels_last(graph, writes)
    layouts.confine(graph, loose.union(convolutions), traced, writes)
    graph.lint()
    module.recompile()
    return norms, convolutions


def _records_gradient(node: Node) -> bool:
    return node.op != "placeholder" and is_tensor(node) and value(node).grad_fn is not None


def _record(report: Report, entry: str, norms: dict[Node, Norm], convolutions: list[Node]) -> None:
    modules = {str(id(module)): (name, module) for name, module in report.model.named_modules()}

    def name_of(node: Node, kind: type[torch.nn.Module]) -> str | None:
        """That of the module which makes the call. None if that is another model's."""
        callers = [key.partition("@")[0] for key in node.meta.get("nn_module_stack", {})]
        if callers and callers[-1] not in modules:
            return None
        name, module = (
            modules[callers[-1]] if callers else (entry, report.model.get_submodule(entry))
        )
        return name if isinstance(module, kind) else f"{name}:{node.name}"

    for node, norm in norms.items():
        if (name := name_of(node, torch.nn.GroupNorm)) is not None:
            report.norms[name] = norm
    for node in convolutions:
        if (name := name_of(node, torch.nn.Conv2d)) is not None:
            report.channels_last.add(name)
