"""Turns Dynamo's graph into a functional one of ATen operators, with the same inputs and outputs.

In the result nothing is written in place, but for a `copy_` at the end into each input that the
model writes. Autocast has become casts. So a rewrite may move any read, and a pattern has few
spellings.
"""

import contextvars
import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Interpreter, Node, map_arg
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import has_free_unbacked_symbols
from torch.fx.node import map_aggregate
from torch.fx.traceback import preserve_node_meta
from torch.nn import functional

from opwright.torch._accelerate import internals
from opwright.torch._accelerate.changes import GRADIENT, Refusal
from opwright.torch._accelerate.graphs.nodes import compute, is_view, value

aten = torch.ops.aten

# Tracing would take these apart, into pieces that only a compiler makes fast again.
_KEPT_WHOLE = {
    functional.interpolate: functional.interpolate,
    functional.linear: aten.linear.default,
}


def lower(traced: GraphModule) -> GraphModule:
    """Raises a Refusal if the result would not do all that `traced` does."""
    _check(traced.graph)
    inputs = [_example(node) for node in traced.graph.find_nodes(op="placeholder")]
    lowering = _Lowering(traced)
    is_grad_enabled = torch.is_grad_enabled()
    examples = internals.leaves(list(map(_example, traced.graph.nodes)))
    with torch.inference_mode(False), torch.set_grad_enabled(is_grad_enabled):
        with internals.computing_on_fakes(examples), preserve_node_meta():
            lowered = make_fx(torch.func.functionalize(lambda *args: lowering.run(*args)))(*inputs)
            if torch.is_grad_enabled() != is_grad_enabled:
                raise Refusal("it switches gradients on or off for its caller")
            lowering.put_back_kept_calls(lowered.graph)
            _return_written_inputs(lowered.graph)
    if _sharing(lowered.graph, value) != _sharing(traced.graph, _example):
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


def device_types(lowered: GraphModule) -> set[str]:
    values = map(value, lowered.graph.nodes)
    return {tensor.device.type for tensor in values if isinstance(tensor, torch.Tensor)}


def is_autocast_on(device_type: str) -> bool:
    is_available = torch.amp.is_autocast_available(device_type)
    return bool(is_available and torch.is_autocast_enabled(device_type))


def _example(operand: Any) -> Any:
    return operand.meta.get("example_value") if isinstance(operand, Node) else operand


def _check(graph: Graph) -> None:
    inputs = {id(_example(node)) for node in graph.find_nodes(op="placeholder")}
    for node in graph.nodes:
        for tensor in internals.leaves(_example(node)):
            if not isinstance(tensor, torch.Tensor):
                continue
            if tensor.grad_fn is not None and id(tensor) not in inputs:
                raise Refusal(GRADIENT, is_news=False)
            if not internals.is_fake(tensor) or tensor.layout != torch.strided:
                raise Refusal("it has a tensor that is sparse or of a subclass")
        if node.args and id(_example(node.args[0])) in inputs and _changes_metadata(node):
            raise Refusal("it changes the shape or the storage of an input")
        if internals.is_mutating(node.target) and node.target.namespace != "aten":
            raise Refusal(f"{node.target} writes in place")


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


# An operator that the tracer cannot look into, to stand for a call that is kept whole.
_library = torch.library.Library("opwright_tracing", "DEF")
_library.define("kept(Tensor[] tensors, SymInt[] sizes, int number) -> Tensor")
_KEPT = torch.ops.opwright_tracing.kept.default
_kept_result: contextvars.ContextVar[torch.Tensor] = contextvars.ContextVar("kept_result")


@torch.library.register_fake(_KEPT, lib=_library)
def _(tensors: Sequence[torch.Tensor], sizes: Sequence[int], number: int) -> torch.Tensor:
    like = _kept_result.get()
    return tensors[0].new_empty_strided(like.shape, like.stride(), dtype=like.dtype)


class _Lowering(Interpreter):
    """Runs Dynamo's graph node by node. Its printed source has `-1 ** x` for `(-1) ** x`."""

    def __init__(self, traced: GraphModule) -> None:
        super().__init__(traced)
        self.extra_traceback = False
        self._kept_calls: list[tuple[Any, Any]] = []
        self._node: Node | None = None

    def run_node(self, node: Node) -> Any:
        self._node = node
        return super().run_node(node)

    def call_function(self, target: Any, args: Any, kwargs: Any) -> Any:
        if target is functional.dropout and _is_idle_dropout(*args, **kwargs):
            return args[0] if args else kwargs["input"]  # The tracer would make a copy.
        result = _example(self._node)
        if target in _KEPT_WHOLE and not has_free_unbacked_symbols(result):
            return self._keep(_KEPT_WHOLE[target], (args, kwargs), result)
        return super().call_function(target, args, kwargs)

    def _keep(self, target: Any, arguments: Any, result: torch.Tensor) -> Any:
        tensors: list[torch.Tensor] = []
        sizes: list[torch.SymInt] = []

        def to_reference(argument: Any) -> Any:
            if isinstance(argument, torch.Tensor):
                is_cast = is_autocast_on(result.device.type)
                tensors.append(argument.to(result.dtype) if is_cast else argument)
                return _Reference(0, len(tensors) - 1)
            if isinstance(argument, torch.SymInt):
                sizes.append(argument)
                return _Reference(1, len(sizes) - 1)
            return float(argument) if isinstance(argument, torch.SymFloat) else argument

        self._kept_calls.append((target, map_aggregate(arguments, to_reference)))
        token = _kept_result.set(result)
        try:
            return _KEPT(tensors, sizes, len(self._kept_calls) - 1)
        finally:
            _kept_result.reset(token)

    def put_back_kept_calls(self, graph: Graph) -> None:
        for node in graph.find_nodes(op="call_function", target=_KEPT):
            target, arguments = self._kept_calls[node.args[2]]
            resolve = functools.partial(_Reference.resolve, node.args)
            with graph.inserting_before(node):
                call = graph.call_function(target, *map_aggregate(arguments, resolve))
            node.replace_all_uses_with(call, propagate_meta=True)
            graph.erase_node(node)


class _Reference:
    """Where an argument of a kept call is among those of its stand-in."""

    def __init__(self, operand: int, index: int) -> None:
        self.operand, self.index = operand, index

    @staticmethod
    def resolve(operands: Any, argument: Any) -> Any:
        is_reference = isinstance(argument, _Reference)
        return operands[argument.operand][argument.index] if is_reference else argument


def _is_idle_dropout(input: Any, p: Any = 0.5, training: bool = True, inplace: Any = None) -> bool:
    return not training or bool(p == 0)
