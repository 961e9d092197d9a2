"""Nearest upsampling by 2, before a channels-last convolution on a GPU, is a copy of wide words.

PyTorch's kernel moves one element at a time, and takes a tenth of a VAE decoder's time.
"""

import torch
from torch.fx import Node
from torch.nn import functional

from opwright.torch._accelerate.graphs.nodes import (
    always_equal,
    calls,
    is_view,
    named_arguments,
    readers,
    value,
)
from opwright.torch._accelerate.graphs.rewrite import Pattern, Rewrite
from opwright.torch._accelerate.patterns import channels_last

aten = torch.ops.aten

_WORD = torch.int64


def is_nearest(node: Node) -> bool:
    """The two kinds pick the same pixels when the factor is whole."""
    is_upsampling = calls(node, functional.interpolate)
    return is_upsampling and named_arguments(node)["mode"] in ("nearest", "nearest-exact")


def doubled_input(upsampling: Node) -> Node | None:
    """Its input, if it repeats each pixel of an image twice along both axes."""
    arguments = named_arguments(upsampling)
    x: Node = arguments["input"]
    scale = arguments["scale_factor"]
    if not is_nearest(upsampling) or value(x).ndim != 4 or scale not in (None, 2, (2, 2), [2, 2]):
        return None
    doubled = tuple(2 * size for size in value(x).shape[2:])
    return x if scale or always_equal(value(upsampling).shape[2:], doubled) else None


def _rewrite(rewrite: Rewrite, upsampling: Node) -> None:
    if (x := doubled_input(upsampling)) is None:
        return
    if not channels_last.is_on_gpu(x) or not all(
        calls(reader, aten.convolution.default) and channels_last.gains(rewrite, reader)
        for reader in readers(upsampling)
    ):
        return
    source = value(x)
    is_aligned = x.op == "call_function" and not is_view(x)  # It is at the start of its memory.
    has_whole_words = always_equal(source.shape[1] * source.itemsize % _WORD.itemsize, 0)
    if not (is_aligned and has_whole_words):
        return

    with rewrite.before(upsampling):
        batch, channels, height, width = (rewrite.size(x, axis) for axis in range(4))
        y = rewrite.call(aten.contiguous.default, x, memory_format=torch.channels_last)
        y = rewrite.call(aten.permute.default, y, [0, 2, 3, 1])
        y = rewrite.call(aten.reshape.default, y, [batch, height, 1, width, 1, channels])
        y = rewrite.call(aten.view.dtype, y, _WORD)
        y = rewrite.call(aten.expand.default, y, [-1, -1, 2, -1, 2, -1])
        y = rewrite.call(aten.view.dtype, rewrite.call(aten.contiguous.default, y), source.dtype)
        y = rewrite.call(aten.flatten.using_ints, y, 3, 4)
        y = rewrite.call(aten.flatten.using_ints, y, 1, 2)
        rewrite.replace(upsampling, rewrite.call(aten.permute.default, y, [0, 3, 1, 2]))


PATTERN = Pattern([functional.interpolate], _rewrite, helps_compilers=False)
