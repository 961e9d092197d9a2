"""Reading the graphs that Dynamo makes, which hold calls as the model's author wrote them."""

from typing import Any

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import guard_or_false, sym_eq

# Where PyTorch's own functions say that they live, and Python's operators.
_MODULES = {
    "_operator",
    "torch",
    "torch._C._nn",
    "torch.functional",
    "torch.nn.functional",
}
_SIZE_QUERIES = {"size", "dim", "numel"}


def callee(node: object) -> str:
    """Such as "add", for the method, the function and the operator alike. Else ""."""
    if isinstance(node, Node) and node.op == "call_method":
        return str(node.target)
    if isinstance(node, Node) and getattr(node.target, "__module__", None) in _MODULES:
        return getattr(node.target, "__name__", "")
    return ""


def argument(node: Node, position: int, name: str, default: Any = None) -> Any:
    return node.args[position] if position < len(node.args) else node.kwargs.get(name, default)


def set_argument(node: Node, position: int, name: str, given: Any) -> None:
    if position < len(node.args):
        node.update_arg(position, given)
    else:
        node.update_kwarg(name, given)


def value(operand: Any) -> Any:
    """What it was in the trace: a tensor without data, a symbol or a constant."""
    return operand.meta.get("example_value") if isinstance(operand, Node) else operand


def stand_in(new: Node, old: Node) -> Node:
    """Makes the users of `old` use `new`, which takes over its description."""
    new.meta["example_value"] = value(old)
    old.replace_all_uses_with(new)
    return new


def readers(node: Node) -> list[Node]:
    """The users that need more than its shape."""
    return [user for user in node.users if callee(user) not in _SIZE_QUERIES]


def is_tensor(operand: Any) -> bool:
    return isinstance(value(operand), torch.Tensor)


def same_shape(a: Any, b: Any) -> bool:
    """Dynamo traces again if a later call would answer otherwise."""
    return bool(guard_or_false(sym_eq(a, b)))
