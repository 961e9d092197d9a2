"""A group norm, with the add and the biases before it and the SiLU after it, is one kernel."""

import operator
from typing import Any

import torch
from torch.fx import Node
from torch.nn import functional

import opwright
from opwright.torch._accelerate.changes import Norm
from opwright.torch._accelerate.graphs.nodes import calls, hand_over_size_queries, readers, value
from opwright.torch._accelerate.graphs.rewrite import Pattern, Rewrite, Substitute
from opwright.torch._accelerate.patterns.kernels import (
    FLOATS,
    as_autocast_would,
    is_on_our_devices,
    why_not_plain,
)
from opwright.torch._accelerate.patterns.sums import Sum, as_sum

aten = torch.ops.aten

_CHANNELS_FIRST = 0


def _obstacle(x: torch.Tensor, *weights: torch.Tensor | None) -> str | None:
    """Why our kernel cannot take this call, if it cannot."""
    for tensor in (x, *weights):
        if tensor is not None and tensor.dtype not in FLOATS:
            return f"its type is {tensor.dtype}"
    if not 2 <= x.ndim <= 5:
        return f"its input has {x.ndim} axes"
    if not is_on_our_devices(x):
        return f"this opwright has no kernels for {x.device.type}"
    # PyTorch refuses the other mixtures, and should go on doing so.
    types = {weight.dtype for weight in weights if weight is not None}
    if types - {x.dtype} and not (x.is_cpu and types == {torch.float32}):
        return "its weights are of another type than its input"
    return None


def _rewrite(rewrite: Rewrite, norm: Node) -> None:
    if not norm.users:
        rewrite.discard(norm)
        return
    reason = _obstacle(*map(value, norm.args[:3]))
    if not reason and [user.args[1:] for user in norm.users] != [(0,)]:
        reason = "its statistics are read"
    site = rewrite.norm_sites.of(norm)
    rewrite.outcome.norms[site] = Norm(left_because=reason) if reason else _replace(rewrite, norm)


def _replace(rewrite: Rewrite, norm: Node) -> Norm:
    _drop_copy_of_input(rewrite, norm)
    source, gamma, beta, _, _, _, groups, epsilon = norm.args
    (result,) = norm.users
    silu = next((user for user in readers(result) if calls(user, aten.silu.default)), None)
    silu = silu if readers(result) == [silu] else None
    keeps_sum = readers(source) != [norm]
    total = _preceding_sum(norm, keeps_sum)
    x = total.x if total else source

    with rewrite.before(min(readers(source)) if total else norm):
        weights = gamma or _filled(rewrite, 1, x), beta or _filled(rewrite, 0, x)
        attributes = groups, epsilon, int(silu is not None), _CHANNELS_FIRST
        if total is None:
            y = rewrite.call(torch.ops.opwright.GroupNorm.default, x, *weights, *attributes)
        else:
            inputs = x, *weights, *total.take_skip_and_bias(rewrite)
            fused = torch.ops.opwright.SkipGroupNorm.default
            outputs = rewrite.call(fused, *inputs, *attributes, 1 + keeps_sum)
            y = rewrite.call(operator.getitem, outputs, 0)
            if keeps_sum:
                rewrite.replace(source, rewrite.call(operator.getitem, outputs, 1))

    hand_over_size_queries(result, y)
    rewrite.replace(silu or result, y)
    if total is None:
        return Norm(silu=silu is not None)
    return Norm(len(total.convolutions), total.kind, silu is not None)


def _drop_copy_of_input(rewrite: Rewrite, norm: Node) -> None:
    """PyTorch's kernel needs a contiguous input, and ours does not."""
    if calls(copy := norm.args[0], aten.clone.default) and readers(copy) == [norm]:
        copy.replace_all_uses_with(copy.args[0])
        rewrite.discard(copy)


def _preceding_sum(norm: Node, keeps_sum: bool) -> Sum | None:
    source = norm.args[0]
    total = as_sum(source, is_read_elsewhere=keeps_sum)
    # The fused call comes before the sum's first reader, where the weights must be ready.
    first_reader = min(readers(source))
    if total is None or any(weight >= first_reader for weight in norm.args[1:3] if weight):
        return None
    hand_over_size_queries(source, total.x)
    return total


def _filled(rewrite: Rewrite, number: int, x: Node) -> Node:
    options = {"dtype": torch.float32, "device": value(x).device}
    return rewrite.call(aten.full.default, [rewrite.size(x, 1)], number, **options)


def _substitute(
    input: Any, num_groups: int, weight: Any = None, bias: Any = None, eps: float = 1e-5, *_: Any
) -> Any:
    if reason := why_not_plain(input, weight, bias):
        return reason
    if input.is_cuda and torch.is_autocast_enabled("cuda"):
        input, weight, bias = (as_autocast_would(each) for each in (input, weight, bias))
    if reason := _obstacle(input, weight, bias):
        return reason
    channels = input.shape[1]
    fits = all(
        each is None or (each.shape, each.device) == ((channels,), input.device)
        for each in (weight, bias)
    )
    if not fits or num_groups < 1 or channels % num_groups or input.numel() == num_groups:
        return "its arguments do not fit together"
    x = input.contiguous(memory_format=_format_of_result(input))
    return opwright.group_norm(x, num_groups, weight, bias, epsilon=eps)


def _format_of_result(x: torch.Tensor) -> Any:
    """PyTorch keeps channels last, but only on the CPU."""
    if x.is_cpu and x.ndim >= 4 and not x.is_contiguous():
        if x.dim_order() == (0, *range(2, x.ndim), 1):
            return torch.channels_last if x.ndim == 4 else torch.channels_last_3d
    return torch.contiguous_format


_FUNCTIONS = (functional.group_norm, torch.group_norm)

PATTERN = Pattern(
    [aten.native_group_norm.default],
    _rewrite,
    signs=[torch.nn.GroupNorm, *_FUNCTIONS, aten.group_norm, aten.native_group_norm],
    substitutes=[Substitute(function, _substitute) for function in _FUNCTIONS],
)
