"""Runs convolutions channels last, and keeps that from whatever could tell.

A value whose strides may differ from the traced ones is *loose*. Only calls that are known not to
care are given one. The others, and the graph's outputs, get it back in the traced layout.
"""

import torch
from torch.fx import Graph, Node

from opwright.torch._accelerate.nodes import (
    argument,
    callee,
    is_tensor,
    readers,
    set_argument,
    value,
)
from opwright.torch._accelerate.writes import Writes

# They take any strides, and return new memory.
COMPUTATIONS = frozenset(
    """add sub mul div truediv neg pow clamp silu relu leaky_relu gelu mish sigmoid tanh clone cat
    mean sum pad interpolate avg_pool2d max_pool2d adaptive_avg_pool2d linear layer_norm batch_norm
    group_norm conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d""".split()
)
# They take any strides too, but their result may share memory with their input.
_VIEWS = frozenset(
    """view reshape flatten unflatten squeeze unsqueeze permute transpose getitem chunk split
    expand contiguous to float half bfloat16""".split()
)
# Some of PyTorch's channels-last kernels index with 32 bits.
_MOST_ELEMENTS = 2**31 - 1


def use_channels_last(graph: Graph, writes: Writes) -> list[Node]:
    """Returns the convolutions that now do."""
    convolutions = [node for node in graph.nodes if callee(node) == "conv2d" and _gains(node)]
    for convolution in convolutions:
        for position, name in enumerate(("input", "weight")):
            operand = argument(convolution, position, name)
            if callee(operand) == "contiguous" and not writes.touch(operand, operand.args[0]):
                copy, operand = operand, operand.args[0]
                set_argument(convolution, position, name, operand)
                if not copy.users:
                    graph.erase_node(copy)
        x = argument(convolution, 0, "input")
        with graph.inserting_before(convolution):
            converted = graph.call_method(
                "contiguous", (x,), {"memory_format": torch.channels_last}
            )
        set_argument(convolution, 0, "input", converted)
    return convolutions


def confine(graph: Graph, loose: set[Node], traced: set[Node], writes: Writes) -> None:
    """Starts from the values that rewrites have left loose, and follows those that they lead to.

    The nodes that are not among `traced` are the rewrites' own, and take any strides.
    """

    def tolerates(user: Node, node: Node) -> bool:
        name = callee(user)
        if writes.touch(node, user):
            return False
        if user not in traced:
            return True
        if name == "view" and (user.kwargs or value(user).dtype != value(node).dtype):
            return False
        if name in _VIEWS:  # A copy of a view would no longer share memory with anything.
            return all(tolerates(next_user, user) for next_user in readers(user))
        return name in COMPUTATIONS and is_tensor(user) and _is_small(user)

    for node in list(graph.nodes):
        if node not in loose:
            continue
        if strict := [user for user in readers(node) if not tolerates(user, node)]:
            with graph.inserting_before(min(strict)):
                restored = _in_traced_layout(node)
            for user in strict:
                user.replace_input_with(node, restored)
        for user in traced.intersection(readers(node)):
            loose.add(user)
            if callee(user) == "view":
                user.target = "reshape"


def _gains(convolution: Node) -> bool:
    """Without tensor cores, cuDNN is faster with channels first."""
    output = value(convolution)
    if output.ndim != 4 or not _is_small(convolution, *convolution.all_input_nodes):
        return False
    if output.is_cuda and output.dtype == torch.float32:
        return bool(torch.backends.cudnn.conv.fp32_precision == "tf32")
    return output.dtype in (torch.float32, torch.float16, torch.bfloat16)


def _is_small(*nodes: Node) -> bool:
    return all(value(node).numel() <= _MOST_ELEMENTS for node in nodes if is_tensor(node))


def _in_traced_layout(node: Node) -> Node:
    """Costs nothing if it is in that layout already."""
    graph = node.graph
    if value(node).is_contiguous():
        return graph.call_method("contiguous", (node,))
    order = value(node).dim_order()
    inverse = [order.index(axis) for axis in range(len(order))]
    dense = graph.call_method("contiguous", (graph.call_method("permute", (node, order)),))
    return graph.call_method("permute", (dense, inverse))
