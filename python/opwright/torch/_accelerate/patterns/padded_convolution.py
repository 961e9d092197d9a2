"""A convolution pads with zeros itself, and need not multiply by them.

Along an axis with one pixel in and one out, only one tap meets anything but zeros. That is a causal
3D convolution's first frame.
"""

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import guard_or_false

from opwright.torch._accelerate.graphs import pads
from opwright.torch._accelerate.graphs.nodes import always_equal, compute, value
from opwright.torch._accelerate.graphs.rewrite import Pattern, Rewrite
from opwright.torch._accelerate.patterns import kernels

aten = torch.ops.aten


def _rewrite(rewrite: Rewrite, convolution: Node) -> None:
    padded, weight, bias, stride, padding, dilation, is_transposed, *rest = convolution.args
    if is_transposed or list(padded.users) != [convolution] or padded is weight:
        return
    if not kernels.is_proven_for(value(padded)) or (found := pads.as_padding(padded)) is None:
        return
    x, axes = padded.args[0], len(found.margins)
    if found.repeats_edges or guard_or_false(value(x).numel() == 0):
        return
    if not all(type(each) is int for each in (*padding, *dilation)):
        return

    # One number may stand for all axes.
    padding, dilation = (list(each) * (axes // len(each)) for each in (padding, dilation))
    margins = []
    with rewrite.before(convolution):
        for axis, (before, after) in enumerate(found.margins):
            sizes = (value(each).shape[2 + axis] for each in (x, convolution))
            tap, offset = divmod(before + padding[axis], dilation[axis])
            has_tap = not offset and guard_or_false(tap < value(weight).shape[2 + axis])
            if all(always_equal(size, 1) for size in sizes) and has_tap:
                weight = rewrite.call(aten.narrow.default, weight, 2 + axis, tap, 1)
                before = after = padding[axis] = 0
            common = min(before, after)
            padding[axis] += common
            margins.append((before - common, after - common))

    if any(map(any, margins)):
        x = padded
        padded.update_arg(1, pads.as_pytorchs(margins))
        padded.meta["val"] = compute(padded.target, padded.args, padded.kwargs)
    convolution.args = (x, weight, bias, stride, padding, dilation, is_transposed, *rest)
    rewrite.layouts.loose.add(convolution)
    rewrite.discard(padded)


PATTERN = Pattern([aten.convolution.default], _rewrite)
