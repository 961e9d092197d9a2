"""The arithmetic after a norm that its kernel can do."""

from collections.abc import Iterator
from typing import Any

import torch
from torch.fx import Node

from opwright.torch._accelerate.graphs import moves
from opwright.torch._accelerate.graphs.nodes import (
    always_equal,
    calls,
    is_tensor,
    move_size_queries,
    value,
)
from opwright.torch._accelerate.patterns.kernels import FLOATS
from opwright.torch._accelerate.patterns.norms.call import Activation, Call, Operand

aten = torch.ops.aten

_PRODUCTS = (aten.mul.Tensor, aten.mul.Scalar)
_SUMS = (aten.add.Tensor, aten.add.Scalar)
_DEFAULT_SLOPE = 0.01


def following(call: Call) -> Iterator[Call]:
    """`call`, and then `call` with one step more each time."""
    longer: Call | None = call
    while longer:
        yield longer
        move_size_queries(longer.result, longer.x)
        longer = None if longer.late_activation else _activated(longer) or _next(longer)


def _next(call: Call) -> Call | None:
    if len(call.result.users) != 1:
        return None
    (step,) = call.result.users
    if order := moves.permutation(step):
        return call.then(step, order=tuple(call.order[axis] for axis in order))
    if moves.is_cast(step):
        return (
            call.then(step) if value(step).dtype in (value(call.x).dtype, torch.float32) else None
        )
    if calls(step, *_PRODUCTS, *_SUMS) and not call.activation:
        return _combined(call, step) or _activated_after_views(call)
    return _activated_after_views(call)


def _combined(call: Call, step: Node) -> Call | None:
    others = [each for each in step.args if each is not call.result]
    if len(others) != 1 or step.kwargs.get("alpha", 1) != 1 or not _fits(others[0], step, call):
        return None
    operand, is_product = Operand(others[0], call.order), calls(step, *_PRODUCTS)
    if not is_tensor(operand.value) and operand.value == int(is_product):
        return call.then(step)
    if not call.is_modulated and _is_per_channel(operand):
        return call.then(step, affine=(*call.affine, (is_product, operand)))
    if not is_tensor(operand.value) or call.shift or (is_product and call.scale):
        return None
    return call.then(step, scale=operand) if is_product else call.then(step, shift=operand)


def _fits(operand: Any, step: Node, call: Call) -> bool:
    before, after = value(call.result), value(step)
    if after.dtype not in FLOATS or not always_equal(after.shape, before.shape):
        return False
    if not is_tensor(operand):
        return isinstance(operand, int | float)
    return value(operand).dtype in FLOATS and bool(value(operand).device == after.device)


def _is_per_channel(operand: Operand) -> bool:
    shape = value(operand.value).shape if is_tensor(operand.value) else ()
    extents = zip(reversed(shape), reversed(operand.order), strict=False)
    return all(axis == 1 or always_equal(size, 1) for size, axis in extents)


def _activated(call: Call) -> Call | None:
    found = None if call.activation else _activation_of(call.result)
    return found and call.then(found[0], activation=found[1])


def _activated_after_views(call: Call) -> Call | None:
    """An activation commutes with them, as where a video's frames were normalised as a batch."""
    node = call.result
    while len(node.users) == 1 and moves.is_rearrangement(next(iter(node.users))):
        (node,) = node.users
    found = None if call.activation or node is call.result else _activation_of(node)
    return found and call.then(call.result, activation=found[1], late_activation=found[0])


def _activation_of(node: Node) -> tuple[Node, Activation] | None:
    """If nothing else reads `node`."""
    first, *others = sorted(node.users) or [None]
    if others:
        is_gated = calls(first, aten.sigmoid.default) and list(first.users) == others
        is_silu = is_gated and len(others) == 1 and calls(others[0], aten.mul.Tensor)
        return (others[0], Activation("silu")) if is_silu else None
    if calls(first, aten.silu.default):
        return first, Activation("silu")
    if calls(first, aten.relu.default):
        return first, Activation("relu")
    if calls(first, aten.gelu.default):
        return first, Activation(
            "gelu_tanh" if first.kwargs.get("approximate") == "tanh" else "gelu"
        )
    if calls(first, aten.leaky_relu.default):
        slope = first.args[1] if len(first.args) > 1 else _DEFAULT_SLOPE
        return None if isinstance(slope, Node) else (first, Activation("leaky_relu", float(slope)))
    return None
