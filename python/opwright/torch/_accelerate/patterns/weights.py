"""On a GPU, the weights that are not stored channels last are converted a batch at a time.

A concatenation converts as fast as separate copies do, in one launch. Nothing is kept between
calls, so no edit of a weight can be missed.
"""

import operator

import torch
from torch.fx import Node

from opwright.torch._accelerate.graphs.nodes import calls, value
from opwright.torch._accelerate.graphs.rewrite import Pattern, Rewrite
from opwright.torch._accelerate.patterns import channels_last

aten = torch.ops.aten

# A batch lives until its last convolution has run.
_MOST_BYTES = 64 * 2**20


def _kind_of_weight(rewrite: Rewrite, node: Node) -> object:
    """Equal for those that can be concatenated. None if it is not one to convert."""
    if not calls(node, aten.convolution.default) or not channels_last.is_on_gpu(node):
        return None
    weight = value(node.args[1])
    if node.args[1].op != "placeholder" or not channels_last.gains(rewrite, node):
        return None
    if not all(type(size) is int for size in weight.shape) or channels_last.has_layout(weight):
        return None
    return weight.shape[1:], weight.dtype, weight.device


def _rewrite(rewrite: Rewrite, first: Node) -> None:
    if (kind := _kind_of_weight(rewrite, first)) is None:
        return
    batch: dict[Node, list[Node]] = {}
    room = _MOST_BYTES
    for node in rewrite.graph.find_nodes(op="call_function", target=aten.convolution.default):
        if node >= first and _kind_of_weight(rewrite, node) == kind:
            weight = node.args[1]
            room -= 0 if weight in batch else value(weight).nbytes
            if room < 0:
                break
            batch.setdefault(weight, []).append(node)
    if sum(map(len, batch.values())) < 2:
        return

    with rewrite.before(first):
        rank = value(first).ndim
        order = [0, *range(2, rank), 1]
        views = [rewrite.call(aten.permute.default, weight, order) for weight in batch]
        joined = rewrite.call(aten.cat.default, views)
        joined = rewrite.call(aten.permute.default, joined, [0, rank - 1, *range(1, rank - 1)])
        sizes = [value(weight).shape[0] for weight in batch]
        parts = rewrite.call(aten.split_with_sizes.default, joined, sizes)
        for index, convolutions in enumerate(batch.values()):
            converted = rewrite.call(operator.getitem, parts, index)
            for convolution in convolutions:
                convolution.update_arg(1, converted)


PATTERN = Pattern([aten.convolution.default], _rewrite, helps_compilers=False)
