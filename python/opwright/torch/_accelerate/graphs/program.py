"""Runs a graph.

FX would print it as Python source, which has `-1 ** x` for `(-1) ** x`, and its interpreter takes
longer over each node than a GPU takes over most kernels.
"""

import operator
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch
from torch.fx import GraphModule, Node, map_arg
from torch.nn import functional

from opwright.torch._accelerate.graphs.index_errors import with_pytorchs_errors

aten = torch.ops.aten

# The commonest operators' own bindings, which take the same arguments and half as long to call.
_BINDINGS = {
    aten.add.Tensor: torch.add,
    aten.cat.default: torch.cat,
    aten.contiguous.default: torch.Tensor.contiguous,
    aten.convolution.default: torch.convolution,
    aten.expand.default: torch.Tensor.expand,
    aten.flatten.using_ints: torch.flatten,
    aten.gelu.default: functional.gelu,
    aten.linear.default: functional.linear,
    aten.mul.Tensor: torch.mul,
    aten.native_layer_norm.default: torch.native_layer_norm,
    aten.permute.default: torch.permute,
    aten.reshape.default: torch.reshape,
    aten.silu.default: functional.silu,
    aten.transpose.int: torch.transpose,
    aten.unsqueeze.default: torch.unsqueeze,
}


class _Step(NamedTuple):
    """Each number is a place in the list of values."""

    function: Callable[..., Any]
    arguments: Callable[[list[Any]], Any]
    keywords: int
    result: int
    last_uses: list[int]


class Program:
    """It keeps no reference to the graph. `targets` overrides what some nodes call."""

    def __init__(self, graph: GraphModule, targets: Mapping[Node, Any] | None = None) -> None:
        assembler = _Assembler(graph, targets or {})
        self._steps = assembler.steps
        self._initial_values = assembler.values[assembler.input_count :]
        self._output = assembler.output

    def __call__(self, *inputs: Any) -> Any:
        values = [*inputs, *self._initial_values]
        for function, arguments, keywords, result, last_uses in self._steps:
            values[result] = function(*arguments(values), **values[keywords])
            for place in last_uses:
                values[place] = None
        return values[self._output]


class _Assembler:
    def __init__(self, graph: GraphModule, targets: Mapping[Node, Any]) -> None:
        self.values: list[Any] = []
        self.steps: list[_Step] = []
        self._last_steps: dict[int, _Step] = {}
        self._places = {node: self._add(None) for node in graph.graph.find_nodes(op="placeholder")}
        self.input_count = len(self.values)
        for node in graph.graph.nodes:
            if node.op == "get_attr":
                self._places[node] = self._add(operator.attrgetter(node.target)(graph))
            elif node.op.startswith("call_"):
                function = targets.get(node) or _function_of(node, graph)
                self._places[node] = self._call(function, node.args, node.kwargs)
        self.output = self._place_of(graph.graph.output_node().args[0])
        for place, step in self._last_steps.items():
            if place != self.output:
                step.last_uses.append(place)

    def _add(self, value: Any) -> int:
        self.values.append(value)
        return len(self.values) - 1

    def _call(self, function: Callable[..., Any], args: Any, kwargs: Any) -> int:
        places = [self._place_of(argument) for argument in args]
        keywords = self._place_of(dict(kwargs))
        step = _Step(function, _getter(places), keywords, self._add(None), [])
        self.steps.append(step)
        for place in (*places, keywords, step.result):
            if place == step.result or place in self._last_steps:
                self._last_steps[place] = step
        return step.result

    def _place_of(self, argument: Any) -> int:
        """A container with nodes in it is built by a step of its own."""
        if isinstance(argument, Node):
            return self._places[argument]
        nodes: list[Node] = []
        map_arg(argument, nodes.append)
        if not nodes:
            return self._add(argument)
        if isinstance(argument, slice):
            return self._call(slice, (argument.start, argument.stop, argument.step), {})
        if isinstance(argument, dict):
            keys = list(argument)
            return self._call(
                lambda *items: dict(zip(keys, items, strict=True)), argument.values(), {}
            )
        if isinstance(argument, list):
            return self._call(lambda *items: list(items), argument, {})
        return self._call(lambda *items: items, argument, {})


def _function_of(node: Node, graph: GraphModule) -> Any:
    if node.op == "call_method":
        name = node.target
        return lambda receiver, /, *args, **kwargs: getattr(receiver, name)(*args, **kwargs)
    if node.op == "call_module":
        return graph.get_submodule(node.target)
    return with_pytorchs_errors(node, _BINDINGS.get(node.target, node.target))


def _getter(places: list[int]) -> Callable[[list[Any]], Any]:
    """It always returns a sequence, which `itemgetter` of fewer than two places would not."""
    if len(places) > 1:
        return operator.itemgetter(*places)
    return operator.itemgetter(slice(places[0], places[0] + 1) if places else slice(0))
