"""Nearest upsampling by 2 and a 3 x 3 convolution are one transposed 4 x 4 convolution of stride 2.

Along an axis, two of the three taps always read the same pixel, so the weights (a, b, c) become
(c, b + c, a + b, a). That takes 4/9 of the products, and the upsampled image is never written.
"""

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.nn import functional

from opwright.torch._accelerate.graphs.nodes import always_equal, calls, readers, value
from opwright.torch._accelerate.graphs.rewrite import Pattern, Rewrite
from opwright.torch._accelerate.patterns import channels_last, upsampling

aten = torch.ops.aten

# The weights are summed at every call, which fewer output pixels than this do not repay.
_LEAST_PIXELS = 2**15


def _rewrite(rewrite: Rewrite, convolution: Node) -> None:
    image, weight, bias, stride, padding, dilation, _, _, groups = convolution.args
    if not calls(image, functional.interpolate) or readers(image) != [convolution]:
        return
    x = upsampling.doubled_input(image)
    if x is None or not channels_last.is_on_gpu(x) or not channels_last.gains(rewrite, convolution):
        return
    is_plain = all(always_equal(number, 1) for number in (*stride, *padding, *dilation, groups))
    if not is_plain or not always_equal(value(weight).shape[2:], (3, 3)):
        return
    batch, _, height, width = value(convolution).shape
    if statically_known_true(batch * height * width < _LEAST_PIXELS):
        return

    channels_last.note(rewrite, convolution)
    with rewrite.before(convolution):
        taps = rewrite.call(aten.transpose.int, weight, 0, 1)
        taps = rewrite.call(aten.flip.default, taps, [2, 3])
        taps = rewrite.call(aten.contiguous.default, taps, memory_format=torch.channels_last)
        # Pooling with a divisor of 1 sums in float32, so each new weight is rounded once.
        sums = rewrite.call(aten.avg_pool2d.default, taps, [2, 2], [1, 1], [1, 1], False, True, 1)
        x = rewrite.call(aten.contiguous.default, x, memory_format=torch.channels_last)
        transposed = rewrite.call(
            aten.convolution.default, x, sums, bias, [2, 2], [1, 1], [1, 1], True, [0, 0], 1
        )
        rewrite.replace(convolution, transposed)


PATTERN = Pattern([aten.convolution.default], _rewrite)
