"""Keeps some calls whole while a graph is lowered.

Tracing would take them apart, into pieces that only a compiler makes fast again. So each is traced
as an operator that cannot be looked into, and put back afterwards.
"""

import contextvars
import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import has_free_unbacked_symbols
from torch.fx.node import map_aggregate
from torch.nn import functional

from opwright.torch._accelerate.graphs.nodes import example, is_autocast_on, named_arguments

# From the spelling in Dynamo's graph to that in the lowered one.
_KEPT = {
    functional.interpolate: functional.interpolate,
    functional.linear: torch.ops.aten.linear.default,
    functional.instance_norm: functional.instance_norm,
    torch.rms_norm: torch.ops.aten.rms_norm.default,
}

_library = torch.library.Library("opwright_tracing", "DEF")
_library.define("kept(Tensor[] tensors, SymInt[] sizes, int number) -> Tensor")
_STAND_IN = torch.ops.opwright_tracing.kept.default
_result: contextvars.ContextVar[torch.Tensor] = contextvars.ContextVar("result")


@torch.library.register_fake(_STAND_IN, lib=_library)
def _(tensors: Sequence[torch.Tensor], sizes: Sequence[int], number: int) -> torch.Tensor:
    return tensors[0].new_empty_strided(_result.get().shape, _result.get().stride())


class KeptCalls:
    """Those of one graph of Dynamo's. Make it before the tracer starts."""

    def __init__(self, graph: Graph) -> None:
        self._autocast_types = {
            node: _autocast_type(node)
            for target in _KEPT
            for node in graph.find_nodes(op="call_function", target=target)
            if not has_free_unbacked_symbols(example(node)) and not _has_running_statistics(node)
        }
        self._calls: list[tuple[Any, Any]] = []

    def __contains__(self, node: object) -> bool:
        return node in self._autocast_types

    def call(self, node: Node, args: Any, kwargs: Any) -> Any:
        tensors: list[torch.Tensor] = []
        sizes: list[torch.SymInt] = []
        dtype = self._autocast_types[node] if is_autocast_on(example(node).device.type) else None

        def to_reference(argument: Any) -> Any:
            if isinstance(argument, torch.Tensor):
                tensors.append(argument.to(dtype) if dtype else argument)
                return _Reference(0, len(tensors) - 1)
            if isinstance(argument, torch.SymInt):
                sizes.append(argument)
                return _Reference(1, len(sizes) - 1)
            return float(argument) if isinstance(argument, torch.SymFloat) else argument

        self._calls.append((_KEPT[node.target], map_aggregate((args, kwargs), to_reference)))
        token = _result.set(example(node))
        try:
            return _STAND_IN(tensors, sizes, len(self._calls) - 1)
        finally:
            _result.reset(token)

    def put_back(self, lowered: Graph) -> None:
        for node in lowered.find_nodes(op="call_function", target=_STAND_IN):
            target, arguments = self._calls[node.args[2]]
            resolve = functools.partial(_resolve, node.args)
            with lowered.inserting_before(node):
                call = lowered.call_function(target, *map_aggregate(arguments, resolve))
            node.replace_all_uses_with(call, propagate_meta=True)
            lowered.erase_node(node)


@dataclasses.dataclass
class _Reference:
    """Where an argument of a kept call is among those of its stand-in."""

    operand: int
    index: int


def _resolve(operands: Any, argument: Any) -> Any:
    is_reference = isinstance(argument, _Reference)
    return operands[argument.operand][argument.index] if is_reference else argument


def _has_running_statistics(node: Node) -> bool:
    """It may write them, which the tracer must see."""
    if node.target is not functional.instance_norm:
        return False
    return any(named_arguments(node)[name] for name in ("running_mean", "running_var"))


def _autocast_type(node: Node) -> torch.dtype | None:
    """What autocast, if it is on there, casts the operands to."""
    result = example(node)
    if node.target is functional.linear:
        return result.dtype
    if node.target is not functional.interpolate:
        is_cast = result.dtype != example(node.all_input_nodes[0]).dtype
        return result.dtype if is_cast else None
    if result.dtype not in (torch.float16, torch.bfloat16) or not (result.is_cpu or result.is_cuda):
        return None
    # Dynamo misses that autocast widens most kinds of interpolation on a GPU, so this tries it.
    pixel = torch.zeros((1,) * result.ndim, dtype=result.dtype, device=result.device)
    with torch.autocast(result.device.type, result.dtype):
        widened = functional.interpolate(pixel, 1, mode=named_arguments(node)["mode"])
    return torch.float32 if widened.dtype == torch.float32 else None
