"""Finds the gather and the weights that a scatter's updates were made from."""

import dataclasses

import torch
from torch.fx import Node

from opwright.torch._accelerate.graphs.nodes import always_equal, calls, family, is_tensor, value
from opwright.torch._accelerate.graphs.shape_readers import RESHAPES
from opwright.torch._accelerate.patterns import scatters
from opwright.torch._accelerate.patterns.kernels import FLOATS
from opwright.torch._accelerate.patterns.scatters import Index, Scatter

aten = torch.ops.aten

_CASTS = (aten._to_copy.default, aten.to.dtype)
# Far more than any model has. It bounds the search, which tries both sides of each product.
_MOST_STEPS = 10


@dataclasses.dataclass
class Weight:
    node: Node
    # The product or the quotient, against whose shape it broadcasts.
    step: Node

    @property
    def divides(self) -> bool:
        return calls(self.step, aten.div.Tensor)


@dataclasses.dataclass
class Messages:
    """Slices of `x`, each times some weights."""

    x: Node
    sources: Index
    weights: list[Weight] = dataclasses.field(default_factory=list)
    # The nodes that hold them, from the gather to the updates.
    steps: list[Node] = dataclasses.field(default_factory=list)

    @property
    def frame(self) -> Node:
        """A step with the shape in which they are weighted."""
        return self.weights[0].step if self.weights else self.steps[-1]


def find(scatter: Scatter) -> Messages | None:
    return _find(scatter.updates, scatter, _MOST_STEPS)


def _find(node: Node, scatter: Scatter, steps_left: int) -> Messages | None:
    # All is computed in the type of the updates, so no step may have been wider.
    dtype = value(scatter.updates).dtype
    if steps_left == 0 or value(node).dtype not in (FLOATS if dtype == torch.float32 else [dtype]):
        return None
    if messages := _gather(node, scatter.index.axis):
        return messages
    for source, weight in _operands(node, scatter.index.axis):
        messages = _find(source, scatter, steps_left - 1)
        if messages and (weight is None or _can_join(messages, weight, dtype)):
            messages.weights += [weight] if weight else []
            messages.steps.append(node)
            return messages
    return None


def _gather(node: Node, axis: int) -> Messages | None:
    if calls(node, aten.index_select.default):
        sources = scatters.list_index(node.args[2], node.args[1], node.args[0])
    elif calls(node, aten.embedding.default):
        sources = scatters.list_index(node.args[1], 0, node.args[0])
    elif calls(node, aten.index.Tensor):
        sources = scatters.subscript_index(node.args[1], node.args[0])
    elif calls(node, aten.gather.default):
        sources = scatters.element_index(node.args[2], node.args[1], node)
    else:
        return None
    if sources is None or sources.axis != axis or not sources.is_list:
        return None
    x = node.args[0]
    return Messages(x, sources, steps=[node]) if scatters.covers(sources, x, node) else None


def _operands(node: Node, axis: int) -> list[tuple[Node, Weight | None]]:
    """Those that may hold the messages before this step, each with what it multiplies them by."""
    shape = value(node).shape
    if calls(node, aten.mul.Tensor, aten.div.Tensor) and all(map(is_tensor, node.args)):
        orders = [node.args, node.args[::-1]] if calls(node, aten.mul.Tensor) else [node.args]
        return [(a, Weight(b, node)) for a, b in orders if always_equal(value(a).shape, shape)]
    if family(node) in scatters.COPIES or calls(node, *_CASTS):
        return [(node.args[0], None)] if value(node.args[0]).device == value(node).device else []
    if family(node) in RESHAPES and axis == 0 and not calls(node, aten.view.dtype):
        keeps_rows = always_equal(list(value(node.args[0]).shape[:1]), list(shape[:1]))
        return [(node.args[0], None)] if keeps_rows else []
    return []


def _can_join(messages: Messages, weight: Weight, dtype: torch.dtype) -> bool:
    # A tensor with no axes is not cast to the product's type first.
    if value(weight.node).ndim == 0:
        return False
    # A product or a reciprocal of weights could leave the small range of float16.
    if dtype == torch.float16 and (messages.weights or weight.divides):
        return False
    shape = value(weight.step).shape
    return all(always_equal(value(other.step).shape, shape) for other in messages.weights)
