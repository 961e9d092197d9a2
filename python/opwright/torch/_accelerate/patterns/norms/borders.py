"""Lets a norm write straight into the padded or concatenated tensor that a convolution reads."""

from collections.abc import Iterator
from typing import Any

import torch
from torch.fx import Node

from opwright.torch._accelerate.graphs import layouts, pads
from opwright.torch._accelerate.graphs.nodes import (
    always_equal,
    calls,
    family,
    move_size_queries,
    readers,
    readers_through_views,
    value,
)
from opwright.torch._accelerate.graphs.pads import Margins
from opwright.torch._accelerate.patterns import channels_last
from opwright.torch._accelerate.patterns.norms.call import Call, Window

aten = torch.ops.aten

_FRAMES = 2  # The first spatial axis.
# On an H100, cuDNN takes 1.7 times as long for 96 channels in and out as for 128 in and 96 out.
_TILE_CHANNELS = 64


def following(call: Call) -> Iterator[Call]:
    """`call` with one border more each time."""
    if call.late_activation or call.order != tuple(sorted(call.order)) or len(call.order) < 3:
        return
    for border in (_concatenated, _padded, _with_more_channels):
        move_size_queries(call.result, call.x)
        if longer := border(call):
            yield (call := longer)


def _main_reader(call: Call) -> Node | None:
    """The others may only copy parts out, as for a cache, since they will be given a view."""
    node = call.result
    parts = [each for each in readers(node) if family(each) in (aten.slice, aten.select)]
    others = [each for each in readers(node) if each not in parts and not _is_edge(each, node)]
    if any(layouts.sees_memory(each) for part in parts for each in readers_through_views(part)):
        return None
    return others[0] if len(others) == 1 else None


def _with_margins(call: Call, step: Node, margins: Margins, **changes: Any) -> Call:
    """The margins go around all that the call gave before."""
    here = Window(call.result, _no_margins(call), follows_past="past" in changes)
    windows = [
        each._replace(margins=_added(each.margins, margins)) for each in (*call.windows, here)
    ]
    total = _added(call.pads or _no_margins(call), margins)
    return call.then(step, pads=total, windows=tuple(windows), **changes)


def _added(first: Margins, second: Margins) -> Margins:
    return tuple((a + c, b + d) for (a, b), (c, d) in zip(first, second, strict=True))


def _no_margins(call: Call) -> Margins:
    return ((0, 0),) * (len(call.order) - 2)


def _concatenated(call: Call) -> Call | None:
    """After the frames of a cache, or between copies of its own first and last."""
    y, step = call.result, _main_reader(call)
    if step is None or not calls(step, aten.cat.default) or value(step).dtype != value(y).dtype:
        return None
    parts, axis = step.args[0], step.args[1] if len(step.args) > 1 else 0
    if axis % value(y).ndim != _FRAMES or any(value(part).ndim != value(y).ndim for part in parts):
        return None
    at = parts.index(y)
    before = [_copies_of_frame(part, y, 0) for part in parts[:at]]
    after = [_copies_of_frame(part, y, value(y).shape[_FRAMES] - 1) for part in parts[at + 1 :]]
    if all(before) and all(after):
        margins = ((sum(before), sum(after)), *_no_margins(call)[1:])
        return _with_margins(call, step, margins, repeats_edges=True)
    if at == 1 and not after:
        return _with_margins(call, step, _no_margins(call), past=parts[0])
    return None


def _is_edge(node: Node, y: Node) -> bool:
    """With one frame, the whole tensor is its own edge."""
    return calls(node, aten.repeat.default) and _copies_of_frame(node, y, 0) > 0


def _copies_of_frame(part: Node, y: Node, frame: Any) -> int:
    """How many of them `part` is, or else 0."""
    count = value(part).shape[_FRAMES]
    shape = list(value(y).shape)
    shape[_FRAMES] = count
    if type(count) is not int or not always_equal(list(value(part).shape), shape):
        return 0
    while calls(part, aten.repeat.default, aten.expand.default, aten.clone.default):
        part = part.args[0]
    shape[_FRAMES] = 1
    if not always_equal(list(value(part).shape), shape):
        return 0
    if part is y:
        return count
    if not calls(part, aten.slice.Tensor) or part.args[0] is not y or len(part.args) < 3:
        return 0
    start = value(part.args[2]) or 0
    is_there = always_equal(start, frame) or always_equal(start + value(y).shape[_FRAMES], frame)
    return count if is_there and part.args[1] % value(y).ndim == _FRAMES else 0


def _padded(call: Call) -> Call | None:
    step = _main_reader(call)
    if step is None or (padding := pads.as_padding(step)) is None:
        return None
    if call.repeats_edges and not padding.repeats_edges:
        return None
    return _with_margins(call, step, padding.margins, repeats_edges=padding.repeats_edges)


def _with_more_channels(call: Call) -> Call | None:
    """The convolution is given zeros for them too, when the call is put in."""
    step = _main_reader(call)
    if step is None or not calls(step, aten.convolution.default) or step.args[0] is not call.result:
        return None
    is_narrow = value(step).dtype in (torch.float16, torch.bfloat16)
    is_transposed, groups = step.args[6], step.args[8]
    if not channels_last.is_on_gpu(step) or not is_narrow or is_transposed or groups != 1:
        return None
    filters, channels = value(step.args[1]).shape[:2]
    if type(filters) is not int or type(channels) is not int or step.args[1] is call.result:
        return None
    missing = -channels % _TILE_CHANNELS
    misses_tiles = missing and filters % _TILE_CHANNELS and filters > _TILE_CHANNELS
    if not misses_tiles or 3 * missing > channels or not layouts.is_small(step, call.result):
        return None
    return _with_margins(call, call.result, _no_margins(call), pad_channels=missing, widened=step)
