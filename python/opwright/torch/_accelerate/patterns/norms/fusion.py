"""Puts a norm into the graph, with as many of the steps around it as one call can do."""

import operator
from typing import Any

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import guard_or_false

from opwright.torch._accelerate.changes import Norm
from opwright.torch._accelerate.graphs import ordering
from opwright.torch._accelerate.graphs.nodes import hand_over_size_queries, readers, value
from opwright.torch._accelerate.graphs.rewrite import Rewrite
from opwright.torch._accelerate.patterns import kernels
from opwright.torch._accelerate.patterns.norms import borders, operands, steps
from opwright.torch._accelerate.patterns.norms.call import Activation, Call, Window
from opwright.torch._accelerate.patterns.norms.sums import Sum, as_sum

aten = torch.ops.aten

_CHANNELS_FIRST = 0
_SPATIAL_AXES = 3
_ACTIVATIONS = {"silu": "SiLU", "relu": "ReLU", "leaky_relu": "leaky ReLU"}


def fuse(rewrite: Rewrite, norm: Call) -> Norm:
    """The norm alone is always possible, so this does not decline."""
    calls = list(steps.following(norm))
    calls += borders.following(calls[-1])
    for call in filter(_is_possible, reversed(calls)):
        needless = ordering.needless_without(call.result, [call.x, *call.operands])
        windows = [each for each in call.windows if not needless.issuperset(each.node.users)]
        if call.widened:
            windows = [each for each in windows if list(each.node.users) != [call.widened]]
        # The call gives these values too, so it comes before all that will still read them.
        given = {each.node for each in windows}
        for total in _sums(call, needless):
            sources = given | {call.x} if total else given
            others = {user for each in sources for user in readers(each)} - needless
            place = min(others | {call.result})
            if ordering.hoist(call.operands, place, sources):
                keeps_sum = bool(total) and not needless.issuperset(readers(call.x))
                with rewrite.before(place):
                    _replace(rewrite, call, total, keeps_sum, windows)
                return _account(call, total)
    raise AssertionError("a norm's own operands come before it")


def _is_plain(call: Call) -> bool:
    """Whether GroupNorm or SkipGroupNorm can do it."""
    has_more = call.is_modulated or call.has_borders
    is_group_norm = isinstance(call.statistics, int)
    return is_group_norm and not has_more and call.activation in (None, Activation("silu"))


def _is_possible(call: Call) -> bool:
    x, dtype = value(call.x), value(call.result).dtype
    if dtype not in (x.dtype, torch.float32):
        return False
    if (call.is_modulated or call.has_borders) and guard_or_false(x.numel() == 0):
        return False
    has_types = all(operands.in_type(each, dtype) for each in call.tensors)
    return has_types and (_is_plain(call) or kernels.is_proven_for(x))


def _sums(call: Call, needless: set[Node]) -> list[Sum | None]:
    """What the call may take in before the norm, the best first."""
    if value(call.result).dtype != value(call.x).dtype or call.x in call.operands:
        return [None]
    total = as_sum(call.x, is_read_elsewhere=not needless.issuperset(readers(call.x)))
    return [total, None] if total else [None]


def _replace(
    rewrite: Rewrite, call: Call, total: Sum | None, keeps_sum: bool, windows: list[Window]
) -> None:
    x = total.x if total else call.x
    if total:
        hand_over_size_queries(call.x, x)
    if value(x).dtype != value(call.result).dtype:
        x = rewrite.call(aten._to_copy.default, x, dtype=value(call.result).dtype)
    y, *sums = _outputs(rewrite, call, x, total, 1 + keeps_sum)
    views = [(each.node, _view(rewrite, call, each, y)) for each in windows]
    if call.widened:
        _widen(rewrite, call.widened, y, call.pad_channels)
        rewrite.discard(call.result)
    else:
        is_permuted = call.order != tuple(sorted(call.order))
        last = rewrite.call(aten.permute.default, y, list(call.order)) if is_permuted else y
        views.append((call.result, last))
    if late := call.late_activation:
        late.replace_all_uses_with(min(late.all_input_nodes))
        rewrite.discard(late)
    for old, new in reversed([*zip([call.x], sums, strict=False), *views]):
        if old.users:
            rewrite.replace(old, new)


def _outputs(rewrite: Rewrite, call: Call, x: Node, total: Sum | None, count: int) -> list[Node]:
    gamma, beta = operands.gamma_and_beta(rewrite, call, x)
    skip_and_bias = total.take_skip_and_bias(rewrite) if total else (None, None)
    ops = torch.ops.opwright
    if _is_plain(call):
        # TensorRT cannot leave out an input in the middle, and the graph may be exported.
        weights = gamma or operands.filled(rewrite, 1, x), beta or operands.filled(rewrite, 0, x)
        plain = call.statistics, call.epsilon, int(bool(call.activation)), _CHANNELS_FIRST
        if total is None:
            return [rewrite.call(ops.GroupNorm.default, x, *weights, *plain)]
        node = rewrite.call(ops.SkipGroupNorm.default, x, *weights, *skip_and_bias, *plain, count)
    else:
        past = call.past and operands.in_type(call.past, value(x).dtype)
        inputs = x, gamma, beta, *skip_and_bias, *operands.scale_and_shift(rewrite, call, x), past
        if isinstance(call.statistics, int):
            target, rest = ops.FusedGroupNorm, (None, call.statistics, *_attributes(call))
        else:
            target, rest = ops.ChannelNorm, (*_attributes(call), call.statistics)
        node = rewrite.call(target.default, *inputs, *rest, count)
    return [rewrite.call(operator.getitem, node, index) for index in range(count)]


def _attributes(call: Call) -> tuple[Any, ...]:
    pads = [*call.pads, *[(0, 0)] * (_SPATIAL_AXES - len(call.pads))]
    return (
        call.epsilon,
        *(call.activation or Activation("none")),
        _CHANNELS_FIRST,
        *map(list, zip(*pads, strict=True)),
        "edge" if call.repeats_edges else "zeros",
        call.pad_channels,
    )


def _view(rewrite: Rewrite, call: Call, window: Window, y: Node) -> Node:
    """Each end is counted from that of `y`, so no size need be computed."""
    if call.pad_channels:
        y = rewrite.call(aten.slice.Tensor, y, 1, 0, -call.pad_channels)
    for axis, (before, after) in enumerate(window.margins, 2):
        if before or after:
            y = rewrite.call(aten.slice.Tensor, y, axis, before, -after or None)
    if window.follows_past:
        y = rewrite.call(aten.slice.Tensor, y, 2, rewrite.size(call.past, 2))
    return rewrite.call(aten.alias.default, y)


def _widen(rewrite: Rewrite, convolution: Node, x: Node, channels: int) -> None:
    weight = convolution.args[1]
    with rewrite.before(convolution):
        margins = [0, 0] * (value(weight).ndim - 2) + [0, channels]
        weight = rewrite.call(aten.constant_pad_nd.default, weight, margins)
    convolution.args = (x, weight, *convolution.args[2:])
    rewrite.layouts.loose.add(convolution)


def _account(call: Call, total: Sum | None) -> Norm:
    activation = call.activation and _ACTIVATIONS.get(call.activation.name, "GELU")
    after = {
        "scale": call.scale,
        "shift": call.shift,
        activation: activation,
        "cache": call.past,
        "padding": call.pad_channels or any(map(any, call.pads)),
    }
    return Norm(
        len(total.convolutions) if total else 0,
        total.kind if total else None,
        silu=call.activation == Activation("silu"),
        kind=call.kind,
        after=tuple(name for name, is_fused in after.items() if name and is_fused),
    )
