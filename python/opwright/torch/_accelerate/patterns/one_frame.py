"""A 3D convolution of one frame with one slice of weights is a 2D one, which has better kernels."""

import torch
from torch.fx import Node

from opwright.torch._accelerate.graphs.nodes import always_equal, compute, value
from opwright.torch._accelerate.graphs.rewrite import Pattern, Rewrite
from opwright.torch._accelerate.patterns import channels_last

aten = torch.ops.aten


def _rewrite(rewrite: Rewrite, convolution: Node) -> None:
    x, weight, bias, stride, padding, dilation, is_transposed, _, groups = convolution.args
    if value(convolution).ndim != 5 or not channels_last.gains(rewrite, convolution):
        return
    depths = (value(each).shape[2] for each in (x, weight, convolution))
    if padding[0] != 0 or not all(always_equal(depth, 1) for depth in depths):
        return

    # It is changed in place, so that the patterns for 2D convolutions find it.
    with rewrite.before(convolution.next):
        result = rewrite.call(aten.alias.default, convolution)
    rewrite.replace(convolution, result)
    with rewrite.before(convolution):
        x, weight = (rewrite.call(aten.select.int, each, 2, 0) for each in (x, weight))
    numbers = (each[-2:] for each in (stride, padding, dilation))
    convolution.args = (x, weight, bias, *numbers, is_transposed, [0, 0], groups)
    convolution.meta["val"] = compute(convolution.target, convolution.args, {})
    result.target, result.args = aten.unsqueeze.default, (convolution, 2)


PATTERN = Pattern([aten.convolution.default], _rewrite)
