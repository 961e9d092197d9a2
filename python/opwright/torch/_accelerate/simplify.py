"""Clears away what hides a pattern: needless writes in place, and steps that do nothing."""

import operator

from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import guard_or_false

from opwright.torch._accelerate.layouts import COMPUTATIONS
from opwright.torch._accelerate.nodes import (
    argument,
    callee,
    is_tensor,
    readers,
    set_argument,
    value,
)
from opwright.torch._accelerate.writes import Writes

_OPERATORS = {"iadd": "add", "isub": "sub", "imul": "mul", "itruediv": "truediv"}
_METHODS = {"add_", "sub_", "mul_", "div_", "relu_"}
_POSITION_OF_INPLACE = {"silu": 1, "relu": 1, "leaky_relu": 2}


def simplify(graph: Graph, writes: Writes) -> None:
    for node in list(graph.nodes):
        operand = node.args[0] if node.args else None
        if not isinstance(operand, Node) or not is_tensor(operand) or not is_tensor(node):
            continue
        is_unshared = _is_unshared(operand) and value(operand).dtype == value(node).dtype
        if is_unshared and _make_out_of_place(node):
            writes.forget_one(node)
        if _is_idle_dropout(node) or (is_unshared and _scales_by_one(node)):
            writes.merge(operand, node)
            node.replace_all_uses_with(operand)
            graph.erase_node(node)


def _is_unshared(node: Node) -> bool:
    """Whether its memory is new, and has one reader."""
    name = callee(node)
    is_in_place = name in _POSITION_OF_INPLACE and _inplace(node) or "out" in node.kwargs
    return name in COMPUTATIONS and not is_in_place and len(readers(node)) == 1


def _inplace(node: Node) -> bool:
    return bool(argument(node, _POSITION_OF_INPLACE[callee(node)], "inplace"))


def _make_out_of_place(node: Node) -> bool:
    name = callee(node)
    operands = [value(operand) for operand in node.all_input_nodes if is_tensor(operand)]
    if any(operand.dtype != value(node).dtype for operand in operands):
        return False  # Out of place, the result would have the wider type.
    if name in _OPERATORS:
        node.target = getattr(operator, _OPERATORS[name])
    elif name in _METHODS and node.op == "call_method":
        node.target = name.removesuffix("_")
    elif name in _POSITION_OF_INPLACE and _inplace(node):
        set_argument(node, _POSITION_OF_INPLACE[name], "inplace", False)
    else:
        return False
    return True


def _is_idle_dropout(node: Node) -> bool:
    if callee(node) not in ("dropout", "dropout2d"):
        return False
    return argument(node, 2, "training") is False or argument(node, 1, "p") == 0


def _scales_by_one(node: Node) -> bool:
    if callee(node) not in ("mul", "div", "truediv") or len(node.args) != 2 or node.kwargs:
        return False
    return not is_tensor(node.args[1]) and bool(guard_or_false(value(node.args[1]) == 1))
