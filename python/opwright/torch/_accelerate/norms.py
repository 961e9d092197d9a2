"""Replaces each group norm, with the add and biases before it and the SiLU after it."""

import dataclasses
from typing import Any

import torch
from torch._subclasses import FakeTensor
from torch.fx import Graph, Node, Proxy
from torch.fx.proxy import GraphAppendingTracer

from opwright import _native
from opwright.torch._accelerate.changes import Norm
from opwright.torch._accelerate.nodes import (
    argument,
    callee,
    is_tensor,
    readers,
    same_shape,
    set_argument,
    stand_in,
    value,
)
from opwright.torch._accelerate.writes import Writes
from opwright.torch._tensors import constant

_FLOATS = (torch.float32, torch.float16, torch.bfloat16)
_PLAIN_TENSORS = (torch.Tensor, torch.nn.Parameter, FakeTensor)
_CONVOLUTIONS = {f"{kind}{rank}d" for kind in ("conv", "conv_transpose") for rank in (1, 2, 3)}
_CHANNELS_FIRST = 0


def obstacle(x: Any, gamma: Any, beta: Any) -> str | None:
    """Why our kernel cannot take this call, if it cannot."""
    for tensor in (x, gamma, beta):
        if tensor is not None and type(tensor) not in _PLAIN_TENSORS:
            return f"it is given a {type(tensor).__name__}"
        if tensor is not None and tensor.dtype not in _FLOATS:
            return f"its type is {tensor.dtype}"
    if x.layout != torch.strided or x.is_nested or not 2 <= x.ndim <= 5:
        return "its input is not dense with 2 to 5 axes"
    if not (x.is_cpu or (x.is_cuda and _native.cuda_device_count() > 0)):
        return f"this opwright has no kernels for {x.device.type}"
    return None


def replace_norm(norm: Node, writes: Writes, made: set[Node]) -> Norm:
    """Adds the values that it makes to `made`. Their strides may differ from the traced ones."""
    source, groups = argument(norm, 0, "input"), argument(norm, 1, "num_groups")
    gamma, beta = argument(norm, 2, "weight"), argument(norm, 3, "bias")
    epsilon = argument(norm, 4, "eps", 1e-5)
    if reason := obstacle(value(source), value(gamma), value(beta)):
        return Norm(left_because=reason)

    graph = norm.graph
    silu = _following_silu(norm, writes)
    total = _preceding_sum(norm, writes)
    keeps_sum = total is not None and readers(source) != [norm]
    with graph.inserting_before(min(source.users) if total else norm):
        x = _proxy(total.x if total else source)
        if value(source).dtype != value(norm).dtype:  # Autocast has widened it.
            x = x.to(value(norm).dtype)
        weights = _weight_or(1.0, gamma, x), _weight_or(0.0, beta, x)
        attributes = groups, epsilon, int(silu is not None), _CHANNELS_FIRST
        if total is None:
            y = _call(graph, torch.ops.opwright.GroupNorm.default, x, *weights, *attributes)
        else:
            inputs = x, *weights, *total.take_skip_and_bias()
            skip_norm = torch.ops.opwright.SkipGroupNorm.default
            outputs = _call(graph, skip_norm, *inputs, *attributes, 1 + keeps_sum)
            y, s = outputs[0], outputs[1] if keeps_sum else None

    for old in filter(None, (norm, silu)):
        made.add(stand_in(y.node, old))
        graph.erase_node(old)
    if total is None:
        return Norm(silu=silu is not None)
    total.hand_over(s.node if s is not None else None, y.node, made)
    return Norm(len(total.convolutions), total.kind, silu is not None)


@dataclasses.dataclass
class _Sum:
    """`node` is `x` plus `addend`, if there is one, plus the biases inside `convolutions`."""

    node: Node
    x: Node
    addend: Node | None
    kind: str | None
    convolutions: list[Node]

    def take_skip_and_bias(self) -> tuple[Proxy, Proxy | None]:
        biases = [_proxy(argument(convolution, 2, "bias")) for convolution in self.convolutions]
        for convolution in self.convolutions:
            set_argument(convolution, 2, "bias", None)
        x = _proxy(self.x)
        skip = biases.pop() if self.addend is None else _proxy(self.addend)
        if self.kind == "per-channel":
            skip = skip.reshape(-1, x.size(1))
        if self.kind != "residual":
            skip = skip.expand(x.size(0), -1)
        return skip, biases[0] + biases[1] if len(biases) == 2 else next(iter(biases), None)

    def hand_over(self, s: Node | None, y: Node, made: set[Node]) -> None:
        """Those who read the sum now read `s`, and those who ask its size may as well ask `y`."""
        heir = s or y
        if s is not None:
            s.meta["example_value"] = value(self.node)
            made.add(s)
        self.node.replace_all_uses_with(heir, delete_user_cb=lambda user: user > heir)
        if self.addend is not None:
            self.node.graph.erase_node(self.node)


def _following_silu(norm: Node, writes: Writes) -> Node | None:
    users = readers(norm)
    is_silu = len(users) == 1 and callee(users[0]) == "silu"
    return users[0] if is_silu and not writes.touch(norm) else None


def _preceding_sum(norm: Node, writes: Writes) -> _Sum | None:
    source = argument(norm, 0, "input")
    if value(source).dtype != value(norm).dtype:
        return None
    total = _as_add(source) or _as_biased_convolution(source, norm)
    if total is None:
        return None
    # The fused call comes before the sum's first user, and so moves the reads of all these.
    first_user = min(source.users)
    others = [operand for operand in norm.all_input_nodes if operand is not source]
    biases = [argument(convolution, 2, "bias") for convolution in total.convolutions]
    is_ready = all(operand < first_user for operand in others)
    is_changed = writes.touch(source, total.x, total.addend, others, biases)
    return total if is_ready and not is_changed else None


def _as_add(node: Node) -> _Sum | None:
    if callee(node) != "add" or len(node.args) != 2 or node.kwargs:
        return None
    total = value(node)
    if not all(_is_like(value(operand), total) for operand in node.args):
        return None
    # The kernel works in the layout of x, so that is a convolution's output if there is one.
    x, addend = sorted(
        node.args,
        key=lambda term: (
            not same_shape(value(term).shape, total.shape),
            callee(term) not in _CONVOLUTIONS,
        ),
    )
    if x is addend or not same_shape(value(x).shape, total.shape):
        return None
    if same_shape(value(addend).shape, total.shape):
        kind, terms = "residual", [x, addend]
    elif _is_per_channel(value(addend), total):
        kind, terms = "per-channel", [x]
    else:
        return None
    foldable = [term for term in terms if _has_bias(term) and readers(term) == [node]]
    return _Sum(node, x, addend, kind, foldable)


def _as_biased_convolution(node: Node, norm: Node) -> _Sum | None:
    # On the CPU a convolution adds its bias for free, so writing the sum out would be a loss.
    pays = readers(node) == [norm] or value(node).is_cuda
    return _Sum(node, node, None, None, [node]) if _has_bias(node) and pays else None


def _is_like(term: Any, total: torch.Tensor) -> bool:
    return type(term) is type(total) and (term.dtype, term.device) == (total.dtype, total.device)


def _is_per_channel(term: torch.Tensor, total: torch.Tensor) -> bool:
    shape = (1,) * (total.ndim - term.ndim) + tuple(term.shape)
    return same_shape(shape[1:], (total.shape[1],) + (1,) * (total.ndim - 2))


def _has_bias(node: Node) -> bool:
    """Whether it is a convolution that adds a bias along axis 1."""
    if callee(node) not in _CONVOLUTIONS or not is_tensor(argument(node, 2, "bias")):
        return False
    is_batched = value(node).ndim == value(argument(node, 1, "weight")).ndim
    return is_batched and _is_like(value(argument(node, 2, "bias")), value(node))


def _weight_or(default: float, given: Node | None, x: Proxy) -> Any:
    return given if given is not None else _call(x.node.graph, constant, default, x.size(1), x)


def _proxy(node: Node) -> Proxy:
    """What is done to it is added to its graph."""
    return Proxy(node, GraphAppendingTracer(node.graph))


def _call(graph: Graph, function: Any, *arguments: Any) -> Proxy:
    nodes = tuple(each.node if isinstance(each, Proxy) else each for each in arguments)
    return _proxy(graph.call_function(function, nodes))
