"""A norm, with the steps that it has taken in so far."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

from torch.fx import Node

from opwright.torch._accelerate.graphs.pads import Margins


class Operand(NamedTuple):
    """A number or a tensor. Axis i of what it is combined with is axis `order[i]` of x."""

    value: Any
    order: tuple[int, ...]


# Products (True) and sums (False) with one value for each channel, which become gamma and beta.
Affine = tuple[tuple[bool, Operand], ...]


class Activation(NamedTuple):
    name: str  # As the operators spell it.
    negative_slope: float = 0.0


class Window(NamedTuple):
    """An earlier step's value, which is a part of the padded result."""

    node: Node
    margins: Margins  # The padding around it, along each spatial axis.
    follows_past: bool


def affine_steps(weights: Sequence[Node | float | None], order: tuple[int, ...]) -> Affine:
    """For a norm's own gamma and beta."""
    pairs = zip((True, False), weights, strict=False)
    return tuple((is_product, Operand(each, order)) for is_product, each in pairs if each)


@dataclasses.dataclass(frozen=True)
class Call:
    kind: str  # What the report calls it.
    x: Node  # It is (N, C, ...).
    # A number of groups, or else a mode of ChannelNorm.
    statistics: int | str
    epsilon: float
    # The last step so far. It is the operator's output, permuted by `order`.
    result: Node
    order: tuple[int, ...]
    affine: Affine = ()
    scale: Operand | None = None
    shift: Operand | None = None
    activation: Activation | None = None
    # The activation's node, if it comes after views of `result`.
    late_activation: Node | None = None
    past: Node | None = None
    pads: Margins = ()
    repeats_edges: bool = False
    # Channels of zeros, and the convolution that is to read them.
    pad_channels: int = 0
    widened: Node | None = None
    windows: tuple[Window, ...] = ()

    def then(self, result: Node, **changes: Any) -> "Call":
        return dataclasses.replace(self, result=result, **changes)

    @property
    def is_modulated(self) -> bool:
        return bool(self.scale or self.shift)

    @property
    def has_borders(self) -> bool:
        return bool(self.windows)

    @property
    def tensors(self) -> list[Node]:
        """Those that the operator reads in the type of its result."""
        modulation = [each.value for each in (self.scale, self.shift) if each]
        return [*modulation, *([self.past] if self.past else [])]

    @property
    def operands(self) -> list[Node]:
        weights = [each.value for _, each in self.affine if isinstance(each.value, Node)]
        return [*weights, *self.tensors]
