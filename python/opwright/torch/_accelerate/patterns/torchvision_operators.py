"""torchvision's `roi_align` and `deform_conv2d` are our operators, with other arguments."""

import dataclasses
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import guard_or_false

from opwright.torch._accelerate.graphs.nodes import is_autocast_on, value
from opwright.torch._accelerate.graphs.rewrite import Pattern, Rewrite, Substitute
from opwright.torch._accelerate.patterns.kernels import (
    as_autocast_would,
    has_kernels,
    why_not_plain,
)

aten = torch.ops.aten

_AVERAGE = 1
_MOST_BINS = 32768
_MOST_SAMPLES = 1024


@dataclasses.dataclass(eq=False)
class _Operator:
    """Equal to that operator of torchvision's, which may be imported later or never."""

    __name__: str

    def __eq__(self, other: object) -> bool:
        packet = getattr(other, "overloadpacket", other)
        is_named_so = getattr(packet, "__name__", None) == self.__name__
        return is_named_so and str(packet) == f"torchvision.{self.__name__}"


# Adds a node to a graph, or makes the call at once.
_Call = Callable[..., Any]


def _pool(call: _Call, x: Any, boxes: Any, *numbers: Any) -> Any:
    """Like `_convolve`, it takes nodes or tensors, and returns None to decline."""
    scale, height, width, ratio, aligned = numbers
    is_plain = all(isinstance(number, int | float) for number in numbers)
    if not is_plain or not _are_ours(x, boxes) or value(boxes).shape[1:] != (5,):
        return None
    if min(scale, height, width) <= 0 or max(height, width) > _MOST_BINS or ratio > _MOST_SAMPLES:
        return None
    rois = call(aten.slice.Tensor, boxes, 1, 1, 5)
    images = call(aten._to_copy.default, call(aten.select.int, boxes, 1, 0), dtype=torch.int32)
    attributes = int(aligned), _AVERAGE, height, width, max(ratio, 0), float(scale)
    return call(torch.ops.opwright.ROIAlign_TRT.default, x, rois, images, *attributes)


def _convolve(
    call: _Call, x: Any, weight: Any, offset: Any, mask: Any, bias: Any, *rest: Any
) -> Any:
    *numbers, has_mask = rest
    inputs = x, offset, mask if has_mask else None, weight, bias
    if not _are_ours(*(each for each in inputs if each is not None)):
        return None
    # Sizes that decide the numbers of groups are those of weights, so guarding on them is free.
    stride_h, stride_w, pad_h, pad_w, dilation_h, dilation_w, *groups = (
        int(value(number)) for number in numbers
    )
    pairs = [stride_w, stride_h], [pad_w, pad_h], [dilation_w, dilation_h]
    return call(torch.ops.opwright.ModulatedDeformConv2d.default, *inputs, *pairs, *groups)


def _are_ours(*operands: Any) -> bool:
    """The first is the images. torchvision refuses mixed types, and should go on doing so."""
    x, *others = tensors = [value(each) for each in operands]
    has_pixels = x.ndim == 4 and all(guard_or_false(size > 0) for size in x.shape[1:])
    return has_pixels and has_kernels(*tensors) and all(each.dtype == x.dtype for each in others)


@dataclasses.dataclass(frozen=True)
class _Replacement:
    theirs: _Operator
    ours: Callable[..., Any]
    kind: str

    def in_graph(self, rewrite: Rewrite, old: Node) -> None:
        with rewrite.before(old):
            new = None if old.kwargs else self.ours(rewrite.call, *old.args)
        if new is None:
            return
        rewrite.note_detection(old, self.kind)
        rewrite.replace(old, new)
        # `replace` cannot know that someone else's operator has no effects.
        operands = old.all_input_nodes
        rewrite.graph.erase_node(old)
        for operand in operands:
            if operand not in new.all_input_nodes:
                rewrite.discard(operand)

    def alone(self, *args: Any, **kwargs: Any) -> Any:
        tensors = [each for each in args if isinstance(each, torch.Tensor)]
        if reason := "it is given keywords" if kwargs else why_not_plain(*tensors):
            return reason
        dtype = args[0].dtype
        # Autocast lets the types differ, and our sums are float32 in any case.
        if is_autocast_on(args[0].device.type) and any(each.dtype != dtype for each in tensors):
            args = tuple(
                as_autocast_would(each) if isinstance(each, torch.Tensor) else each for each in args
            )
        try:
            result = self.ours(_call_at_once, *args)
        except ValueError:
            result = None  # torchvision has its own words for it.
        return "its arguments are not ours" if result is None else result.to(dtype).contiguous()


def _call_at_once(target: _Call, *args: Any, **kwargs: Any) -> Any:
    return target(*args, **kwargs)


_REPLACEMENTS = (
    _Replacement(_Operator("roi_align"), _pool, "ROIAlign"),
    _Replacement(_Operator("deform_conv2d"), _convolve, "deformable convolution"),
)
_THEIRS = [each.theirs for each in _REPLACEMENTS]


def _rewrite(rewrite: Rewrite, node: Node) -> None:
    _REPLACEMENTS[_THEIRS.index(node.target)].in_graph(rewrite, node)


PATTERN = Pattern(
    _THEIRS,
    _rewrite,
    signs=_THEIRS,
    substitutes=[Substitute(each.theirs, each.alone, each.kind) for each in _REPLACEMENTS],
)
