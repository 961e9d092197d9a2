"""torchvision's `roi_align` and `deform_conv2d` are our operators, with other arguments."""

import dataclasses

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import guard_or_false

from opwright.torch._accelerate.graphs.nodes import value
from opwright.torch._accelerate.graphs.rewrite import Pattern, Rewrite
from opwright.torch._accelerate.patterns.kernels import has_kernels

aten = torch.ops.aten

_AVERAGE = 1
_MOST_SAMPLES = 1024


@dataclasses.dataclass(eq=False)
class _Operator:
    """Equal to that operator of torchvision's, which may be imported later or never."""

    __name__: str

    def __eq__(self, other: object) -> bool:
        packet = getattr(other, "overloadpacket", other)
        is_named_so = getattr(packet, "__name__", None) == self.__name__
        return is_named_so and str(packet) == f"torchvision.{self.__name__}"


_ROI_ALIGN = _Operator("roi_align")
_DEFORM_CONV = _Operator("deform_conv2d")


def _rewrite(rewrite: Rewrite, node: Node) -> None:
    x = value(node.args[0])
    if node.kwargs or x.ndim != 4 or not all(guard_or_false(size > 0) for size in x.shape[1:]):
        return
    (_replace_roi_align if node.target == _ROI_ALIGN else _replace_convolution)(rewrite, node)


def _replace_roi_align(rewrite: Rewrite, node: Node) -> None:
    x, boxes, scale, height, width, ratio, aligned = node.args
    is_plain = all(isinstance(number, int | float) for number in (scale, height, width, ratio))
    if not (is_plain and has_kernels(value(x), value(boxes))):
        return
    if (
        value(x).dtype != value(boxes).dtype
        or min(scale, height, width) <= 0
        or ratio > _MOST_SAMPLES
    ):
        return
    with rewrite.before(node):
        rois = rewrite.call(aten.slice.Tensor, boxes, 1, 1, 5)
        images = rewrite.call(aten.select.int, boxes, 1, 0)
        images = rewrite.call(aten._to_copy.default, images, dtype=torch.int32)
        attributes = int(aligned), _AVERAGE, height, width, max(ratio, 0), float(scale)
        pooled = rewrite.call(torch.ops.opwright.ROIAlign_TRT.default, x, rois, images, *attributes)
    _replace(rewrite, node, pooled, "ROIAlign")


def _replace_convolution(rewrite: Rewrite, node: Node) -> None:
    x, weight, offset, mask, bias, *numbers, has_mask = node.args
    inputs = x, offset, mask if has_mask else None, weight, bias
    tensors = [value(each) for each in inputs if each is not None]
    if not has_kernels(*tensors) or len({tensor.dtype for tensor in tensors}) > 1:
        return
    # Sizes that decide the numbers of groups are those of weights, so guarding on them is free.
    stride_h, stride_w, pad_h, pad_w, dilation_h, dilation_w, *groups = (
        int(value(number)) for number in numbers
    )
    pairs = [stride_w, stride_h], [pad_w, pad_h], [dilation_w, dilation_h]
    with rewrite.before(node):
        y = rewrite.call(torch.ops.opwright.ModulatedDeformConv2d.default, *inputs, *pairs, *groups)
    _replace(rewrite, node, y, "deformable convolution")


def _replace(rewrite: Rewrite, old: Node, new: Node, kind: str) -> None:
    rewrite.note_detection(old, kind)
    rewrite.replace(old, new)
    # `replace` cannot know that someone else's operator has no effects.
    operands = old.all_input_nodes
    rewrite.graph.erase_node(old)
    for operand in operands:
        if operand not in new.all_input_nodes:
            rewrite.discard(operand)


PATTERN = Pattern([_ROI_ALIGN, _DEFORM_CONV], _rewrite, signs=[_ROI_ALIGN, _DEFORM_CONV])
