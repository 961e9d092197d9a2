"""The add and the convolutions' biases that a norm can take in."""

import dataclasses
from typing import Any

import torch
from torch.fx import Node

from opwright.torch._accelerate.graphs.nodes import always_equal, calls, is_tensor, readers, value
from opwright.torch._accelerate.graphs.rewrite import Rewrite

aten = torch.ops.aten

_BIAS = 2  # Its position among a convolution's arguments.


@dataclasses.dataclass
class Sum:
    """It is `x` plus `addend`, if there is one, plus the biases inside `convolutions`."""

    x: Node
    addend: Node | None
    kind: str | None
    convolutions: list[Node]

    def take_skip_and_bias(self, rewrite: Rewrite) -> tuple[Node, Node | None]:
        """The skip has the shape of `x`, or is (N, C). The convolutions lose their biases."""
        biases = [convolution.args[_BIAS] for convolution in self.convolutions]
        for convolution in self.convolutions:
            convolution.update_arg(_BIAS, None)
        skip = self.addend or biases.pop()
        if self.kind == "per-channel":
            skip = rewrite.call(aten.reshape.default, skip, [-1, rewrite.size(self.x, 1)])
        if self.kind != "residual":
            skip = rewrite.call(aten.expand.default, skip, [rewrite.size(self.x, 0), -1])
        if len(biases) == 2:
            return skip, rewrite.call(aten.add.Tensor, *biases)
        return skip, next(iter(biases), None)


def as_sum(node: Node, *, is_read_elsewhere: bool) -> Sum | None:
    if _has_bias(node):
        # On the CPU a convolution adds its bias for free, so writing the sum out would be a loss.
        pays = not is_read_elsewhere or value(node).is_cuda
        return Sum(node, None, None, [node]) if pays else None
    if not calls(node, aten.add.Tensor) or node.kwargs.get("alpha", 1) != 1:
        return None
    total = value(node)
    if not all(_is_like(term, total) for term in node.args):
        return None
    # The kernel works in the layout of x, so that is a convolution's output if there is one.
    x, addend = sorted(
        node.args,
        key=lambda term: (
            not always_equal(value(term).shape, total.shape),
            not calls(term, aten.convolution.default),
        ),
    )
    if x is addend or not always_equal(value(x).shape, total.shape):
        return None
    if always_equal(value(addend).shape, total.shape):
        kind, terms = "residual", [x, addend]
    elif _is_per_channel(value(addend), total):
        kind, terms = "per-channel", [x]
    else:
        return None
    foldable = [term for term in terms if _has_bias(term) and readers(term) == [node]]
    return Sum(x, addend, kind, foldable)


def _is_like(term: Any, total: torch.Tensor) -> bool:
    return is_tensor(term) and (value(term).dtype, value(term).device) == (
        total.dtype,
        total.device,
    )


def _is_per_channel(term: torch.Tensor, total: torch.Tensor) -> bool:
    shape = (1,) * (total.ndim - term.ndim) + tuple(term.shape)
    return always_equal(shape[1:], (total.shape[1],) + (1,) * (total.ndim - 2))


def _has_bias(node: Node) -> bool:
    return calls(node, aten.convolution.default) and _is_like(node.args[_BIAS], value(node))
