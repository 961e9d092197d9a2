"""A group norm, with the steps before and after it, is one kernel."""

from typing import Any

import torch
from torch.fx import Node
from torch.nn import functional

import opwright
from opwright.torch._accelerate.changes import GROUP_NORM, Norm
from opwright.torch._accelerate.graphs import moves
from opwright.torch._accelerate.graphs.nodes import value
from opwright.torch._accelerate.graphs.rewrite import Pattern, Rewrite, Substitute
from opwright.torch._accelerate.patterns.kernels import (
    FLOATS,
    as_autocast_would,
    is_on_our_devices,
    why_not_plain,
)
from opwright.torch._accelerate.patterns.norms import fusion
from opwright.torch._accelerate.patterns.norms.call import Call, affine_steps

aten = torch.ops.aten


def obstacle(x: torch.Tensor, *weights: torch.Tensor | None) -> str | None:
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
    reason = obstacle(*map(value, norm.args[:3]))
    if not reason and [user.args[1:] for user in norm.users] != [(0,)]:
        reason = "its statistics are read"
    site = rewrite.norm_sites.of(norm)
    if reason:
        rewrite.outcome.norms[site] = Norm(left_because=reason)
    else:
        inputs = *norm.args[:3], *norm.args[-2:]
        rewrite.outcome.norms[site] = replace(rewrite, GROUP_NORM, *norm.users, *inputs)


def replace(
    rewrite: Rewrite,
    kind: str,
    result: Node,
    x: Node,
    gamma: Node | None,
    beta: Node | None,
    groups: int,
    epsilon: float,
) -> Norm:
    # PyTorch's kernel needs a contiguous input, in float32 under autocast, and ours does not.
    x, order = moves.before_widening(x), tuple(range(value(x).ndim))
    affine = affine_steps((gamma, beta), order)
    return fusion.fuse(rewrite, Call(kind, x, groups, epsilon, result, order, affine))


def _substitute(
    input: Any, num_groups: int, weight: Any = None, bias: Any = None, eps: float = 1e-5, *_: Any
) -> Any:
    if reason := why_not_plain(input, weight, bias):
        return reason
    if input.is_cuda and torch.is_autocast_enabled("cuda"):
        input, weight, bias = (as_autocast_would(each) for each in (input, weight, bias))
    if reason := obstacle(input, weight, bias):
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
