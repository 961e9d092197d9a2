"""Convolutions run channels last, which is how tensor cores and our norms want their data.

PyTorch converts a weight that is stored otherwise, unless `weights` has done so.
"""

import math

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import statically_known_true

from opwright.torch._accelerate.graphs.layouts import is_small
from opwright.torch._accelerate.graphs.nodes import value
from opwright.torch._accelerate.graphs.rewrite import Pattern, Rewrite
from opwright.torch._accelerate.patterns import kernels

aten = torch.ops.aten


def is_on_gpu(node: Node) -> bool:
    return bool(value(node).is_cuda)


def format_of(tensor: torch.Tensor) -> torch.memory_format:
    return torch.channels_last if tensor.ndim == 4 else torch.channels_last_3d


def has_layout(weight: torch.Tensor) -> bool:
    return bool(weight.is_contiguous(memory_format=format_of(weight)))


def is_mostly_conversion(convolution: Node) -> bool:
    """Whether its weight would have to be converted, and outweighs its patches twice over."""
    batch, filters, *extents = value(convolution).shape
    has_few_pixels = statically_known_true(2 * batch * math.prod(extents) <= filters)
    return bool(has_few_pixels and not has_layout(value(convolution.args[1])))


def gains(rewrite: Rewrite, convolution: Node) -> bool:
    """PyTorch's own group norm would convert back, and without tensor cores cuDNN is slower."""
    output, is_transposed = value(convolution), convolution.args[6]
    has_rank = output.ndim == 4 or output.ndim == 5 and kernels.is_proven_for(output)
    if not rewrite.has_gained or not has_rank or is_transposed:
        return False
    if not is_small(convolution, *convolution.all_input_nodes):
        return False
    if output.is_cuda and output.dtype == torch.float32:
        return bool(torch.backends.cudnn.conv.fp32_precision == "tf32")
    return output.dtype in (torch.float32, torch.float16, torch.bfloat16)


def note(rewrite: Rewrite, convolution: Node) -> None:
    rewrite.outcome.channels_last.add(rewrite.convolution_sites.of(convolution))


def _rewrite(rewrite: Rewrite, convolution: Node) -> None:
    if not gains(rewrite, convolution):
        return
    x, weight = convolution.args[0], value(convolution.args[1])
    with rewrite.before(convolution):
        if not is_on_gpu(convolution) and is_mostly_conversion(convolution):
            # With 1280 channels at 2 x 8 x 8, a CPU takes 1.5 times as long with channels last.
            x = rewrite.call(aten.contiguous.default, x)
        else:
            note(rewrite, convolution)
            if weight.is_contiguous() or not has_layout(weight):  # Else the weight says so itself.
                x = rewrite.call(aten.contiguous.default, x, memory_format=format_of(weight))
    convolution.update_arg(0, x)
    rewrite.layouts.loose.add(convolution)


PATTERN = Pattern([aten.convolution.default], _rewrite)
