"""Reading graphs, which are functional and of ATen operators unless it says otherwise."""

import inspect
import operator
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.fx import Node, map_arg
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq
from torch.nn import functional

from opwright.torch._accelerate import internals

aten = torch.ops.aten

_SIZE_QUERIES = (aten.sym_size.int, aten.sym_numel.default)


def value(operand: Any) -> Any:
    """What it was in the trace: a tensor without data, a symbol or a constant."""
    return operand.meta.get("val") if isinstance(operand, Node) else operand


def example(operand: Any) -> Any:
    """The same as `value`, in Dynamo's graph."""
    return operand.meta.get("example_value") if isinstance(operand, Node) else operand


def is_autocast_on(device_type: str) -> bool:
    is_available = torch.amp.is_autocast_available(device_type)
    return bool(is_available and torch.is_autocast_enabled(device_type))


def compute(target: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """The value of a call."""
    return target(*map_arg(args, value), **map_arg(kwargs, value))


def named_arguments(node: Node) -> dict[str, Any]:
    """Of a call of a Python function, with the defaults."""
    bound = inspect.signature(node.target).bind(*node.args, **node.kwargs)
    bound.apply_defaults()
    return bound.arguments


def calls(operand: object, *targets: object) -> bool:
    return isinstance(operand, Node) and operand.op == "call_function" and operand.target in targets


def family(node: Node) -> object:
    """Such as `aten.add`, for all of its overloads."""
    return getattr(node.target, "overloadpacket", node.target)


def has_tag(node: Node, tag: torch.Tag) -> bool:
    return internals.is_operator(node.target) and tag in node.target.tags


def is_pure(node: Node) -> bool:
    """A random operator moves its generator on, and someone else's may do anything."""
    if not internals.is_operator(node.target):
        return calls(node, operator.getitem, functional.interpolate, functional.instance_norm)
    is_random = has_tag(node, torch.Tag.nondeterministic_seeded)
    return node.target.namespace == "aten" and not is_random


def is_tensor(operand: object) -> bool:
    return isinstance(value(operand), torch.Tensor)


def is_view(node: Node) -> bool:
    """Whether it may share memory with its first operand."""
    if calls(node, operator.getitem):
        return is_view(node.args[0])
    is_declared = internals.is_operator(node.target) and node.target.is_view
    return bool(is_declared or calls(node, aten._unsafe_view.default))


def readers(node: Node) -> list[Node]:
    """The users that need more than its shape."""
    return [user for user in node.users if not calls(user, *_SIZE_QUERIES)]


def readers_through_views(node: Node) -> Iterator[Node]:
    """Its readers, and those of its views."""
    for reader in readers(node):
        yield reader
        if is_view(reader):
            yield from readers_through_views(reader)


def hand_over_size_queries(node: Node, heir: Node) -> None:
    """`heir` has the same shape, and comes no later."""
    for user in set(node.users).difference(readers(node)):
        user.replace_input_with(node, heir)


def move_size_queries(node: Node, source: Node) -> None:
    """Those that `source` can answer, from any of its axes. It comes earlier."""
    for query in [user for user in node.users if calls(user, aten.sym_size.int)]:
        sizes = enumerate(value(source).shape)
        axis = next((at for at, size in sizes if always_equal(size, value(query))), None)
        if axis is not None:
            query.args = source, axis


def always_equal(a: Any, b: Any) -> bool:
    """For sizes or lists of them, at every shape that the graph can be given."""
    return bool(statically_known_true(sym_eq(a, b)))
