"""Two kinds of 16-bit convolution on a GPU are faster as a matrix product over patches.

- One of 1 x 1 with a bias, which cuBLAS adds for free and cuDNN leaves to a second kernel.
- One whose weight is not stored channels last, and is much larger than the patches. A product
  reads that weight as it is. For 1280 channels at 2 x 8 x 8 on an H100, converting the weight and
  convolving takes 61 microseconds, and this 29. At 2 x 32 x 32 they take 128 and 157.
"""

import torch
from torch.fx import Node

from opwright.torch._accelerate.graphs.nodes import value
from opwright.torch._accelerate.graphs.rewrite import Pattern, Rewrite
from opwright.torch._accelerate.patterns import channels_last

aten = torch.ops.aten

# cuBLAS's fast kernels need rows of whole 16-byte vectors.
_ALIGNMENT = 8
# In float32, a convolution would use TF32 by default and a product would not.
_TYPES = (torch.float16, torch.bfloat16)


def _rewrite(rewrite: Rewrite, convolution: Node) -> None:
    x, weight, bias, stride, padding, dilation, _, _, groups = convolution.args
    is_fast = channels_last.is_on_gpu(convolution) and value(convolution).dtype in _TYPES
    if not is_fast or value(convolution).ndim != 4 or not channels_last.gains(rewrite, convolution):
        return
    numbers = (*value(weight).shape, *stride, *padding, *dilation, groups)
    if not all(type(number) is int for number in numbers) or {groups, *dilation} != {1}:
        return
    filters, channels, *window = value(weight).shape
    if filters % _ALIGNMENT or channels % _ALIGNMENT:
        return
    is_pointwise = window == [1, 1] and set(stride) == {1} and set(padding) == {0}
    if not (bias if is_pointwise else channels_last.is_mostly_conversion(convolution)):
        return

    channels_last.note(rewrite, convolution)
    with rewrite.before(convolution):
        x = rewrite.call(aten.contiguous.default, x, memory_format=torch.channels_last)
        rows = rewrite.call(aten.permute.default, x, [0, 2, 3, 1])
        if not is_pointwise:
            rows = _patches(rewrite, rows, window, stride, padding)
        matrix = rewrite.call(aten.reshape.default, weight, [filters, -1])
        product = rewrite.call(aten.linear.default, rows, matrix, bias)
        rewrite.replace(convolution, rewrite.call(aten.permute.default, product, [0, 3, 1, 2]))


def _patches(
    rewrite: Rewrite, pixels: Node, window: list[int], stride: list[int], padding: list[int]
) -> Node:
    """From (N, H, W, C) to (N, H', W', C * window), in the order of a contiguous weight.

    One stride or padding may stand for both axes.
    """
    margins = [0, 0, padding[-1], padding[-1], padding[0], padding[0]]
    patches = rewrite.call(aten.constant_pad_nd.default, pixels, margins)
    patches = rewrite.call(aten.unfold.default, patches, 1, window[0], stride[0])
    patches = rewrite.call(aten.unfold.default, patches, 2, window[1], stride[-1])
    return rewrite.call(aten.flatten.using_ints, patches, 3)


PATTERN = Pattern([aten.convolution.default], _rewrite)
