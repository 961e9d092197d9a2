"""Turns Dynamo's graph into a functional one of ATen operators, with the same inputs and outputs.

In the result nothing is written in place, but for a `copy_` at the end into each input that the
model writes. Autocast has become casts. So a rewrite may move any read, and a pattern has few
spellings.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Interpreter, Node, map_arg
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.traceback import preserve_node_meta
from torch.nn import functional

from opwright.torch._accelerate import internals
from opwright.torch._accelerate.changes import GRADIENT, Refusal
from opwright.torch._accelerate.graphs.kept_calls import KeptCalls
from opwright.torch._accelerate.graphs.nodes import compute, example, is_view, value

aten = torch.ops.aten


def lower(traced: GraphModule) -> GraphModule:
    """Raises a Refusal if the result would not do all that `traced` does."""
    _check(traced.graph)
    inputs = [example(node) for node in traced.graph.find_nodes(op="placeholder")]
    kept_calls = KeptCalls(traced.graph)
    lowering = _Lowering(traced, kept_calls)
    is_grad_enabled = torch.is_grad_enabled()
    examples = internals.leaves(list(map(example, traced.graph.nodes)))
    with torch.inference_mode(False), torch.set_grad_enabled(is_grad_enabled):
        with internals.computing_on_fakes(examples), preserve_node_meta():
            lowered = make_fx(torch.func.functionalize(lambda *args: lowering.run(*args)))(*inputs)
            if torch.is_grad_enabled() != is_grad_enabled:
                raise Refusal("it switches gradients on or off for its caller")
            kept_calls.put_back(lowered.graph)
            _return_written_inputs(lowered.graph)
    if _sharing(lowered.graph, value) != _sharing(traced.graph, example):
        raise Refusal("its outputs would not share memory as they do")
    return lowered


def transplant(lowered: GraphModule, traced: GraphModule) -> None:
    """Gives `traced` the body of `lowered`. Compilers need what Dynamo has noted on its inputs."""
    graph = traced.graph
    for node in reversed(graph.nodes):
        if node.op != "placeholder":
            graph.erase_node(node)
    inputs = zip(lowered.graph.find_nodes(op="placeholder"), graph.nodes, strict=True)
    graph.output(tuple(graph.graph_copy(lowered.graph, dict(inputs))))
    for node in graph.find_nodes(op="get_attr"):
        setattr(traced, node.target, getattr(lowered, node.target))
    traced.recompile()


def written_inputs(lowered: GraphModule) -> list[int]:
    targets = {copy.args[0] for copy in _final_copies(lowered.graph)}
    inputs = lowered.graph.find_nodes(op="placeholder")
    return [position for position, node in enumerate(inputs) if node in targets]


def _check(graph: Graph) -> None:
    inputs = {id(example(node)) for node in graph.find_nodes(op="placeholder")}
    for node in graph.nodes:
        for tensor in internals.leaves(example(node)):
            if not isinstance(tensor, torch.Tensor):
                continue
            if id(tensor) not in inputs and _records_gradient(tensor):
                raise Refusal(GRADIENT, is_news=False)
            if not internals.is_fake(tensor) or tensor.layout != torch.strided:
                raise Refusal("it has a tensor that is sparse or of a subclass")
        if node.args and id(example(node.args[0])) in inputs and _changes_metadata(node):
            raise Refusal("it changes the shape or the storage of an input")
        if internals.is_mutating(node.target) and node.target.namespace != "aten":
            raise Refusal(f"{node.target} writes in place")


def _records_gradient(tensor: torch.Tensor) -> bool:
    try:
        return tensor.grad_fn is not None
    except RuntimeError:  # It is a view, taken without gradients, of a parameter since written.
        return False


def _changes_metadata(node: Node) -> bool:
    name = node.target if node.op == "call_method" else getattr(node.target, "__name__", "")
    packet = getattr(aten, name, None) if name.endswith("_") and name[0] != "_" else None
    overloads = [getattr(packet, overload) for overload in packet.overloads()] if packet else []
    return any(torch.Tag.inplace_view in overload.tags for overload in overloads)


def _final_copies(graph: Graph) -> list[Node]:
    return list(graph.find_nodes(op="call_function", target=aten.copy_.default))


def _return_written_inputs(graph: Graph) -> None:
    """An output that is a written input, or a view of one, must be that and not its new value."""
    copies = _final_copies(graph)
    writes = [node for node in graph.nodes if internals.is_mutating(node.target)]
    if writes != copies or any(copy.args[0].op != "placeholder" for copy in copies):
        raise Refusal("it has a write that PyTorch cannot functionalise")
    inputs = {copy.args[1]: copy.args[0] for copy in copies}

    @functools.cache
    def on_input(node: Node) -> Node:
        if node in inputs or not is_view(node):
            return inputs.get(node, node)
        if (base := on_input(node.args[0])) is node.args[0]:
            return node
        view = graph.call_function(node.target, (base, *node.args[1:]), node.kwargs)
        view.meta["val"] = compute(view.target, view.args, view.kwargs)
        return view

    output = graph.output_node()
    with graph.inserting_before(output):
        output.args = map_arg(output.args, on_input)


def _sharing(graph: Graph, value_of: Callable[[Any], Any]) -> list[int]:
    """For each tensor that goes in or out, the first of those that has its storage."""
    ends = [*graph.find_nodes(op="placeholder"), *graph.output_node().args[0]]
    tensors = [each for each in map(value_of, ends) if isinstance(each, torch.Tensor)]
    storages = [tensor.untyped_storage() for tensor in tensors]
    firsts: dict[int, int] = {}
    return [firsts.setdefault(id(storage), at) for at, storage in enumerate(storages)]


class _Lowering(Interpreter):
    """Runs Dynamo's graph node by node. Its printed source has `-1 ** x` for `(-1) ** x`."""

    def __init__(self, traced: GraphModule, kept_calls: KeptCalls) -> None:
        super().__init__(traced)
        self.extra_traceback = False
        self._kept_calls = kept_calls
        self._node: Node | None = None

    def run_node(self, node: Node) -> Any:
        self._node = node
        return super().run_node(node)

    def call_function(self, target: Any, args: Any, kwargs: Any) -> Any:
        if target is functional.dropout and _is_idle_dropout(*args, **kwargs):
            return args[0] if args else kwargs["input"]  # The tracer would make a copy.
        if self._node in self._kept_calls:
            return self._kept_calls.call(self._node, args, kwargs)
        return super().call_function(target, args, kwargs)


def _is_idle_dropout(input: Any, p: Any = 0.5, training: bool = True, inplace: Any = None) -> bool:
    return not training or bool(p == 0)
