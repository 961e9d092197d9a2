"""What a lowered graph takes for granted about each call, and Dynamo does not see to."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.fx import Graph

from opwright.torch._accelerate.graphs.nodes import is_autocast_on, is_tensor, value


def settled_modes(lowered: Graph) -> Callable[[], contextlib.AbstractContextManager[Any]]:
    """A context without autocast and gradients, whose effects the graph has spelled out."""
    kinds = {value(node).device.type for node in lowered.nodes if is_tensor(node)}
    casting = [kind for kind in kinds if is_autocast_on(kind)]
    if not casting and not torch.is_grad_enabled():
        return contextlib.nullcontext

    @contextlib.contextmanager
    def settled() -> Iterator[None]:
        with torch.no_grad(), contextlib.ExitStack() as stack:
            for kind in casting:
                stack.enter_context(torch.autocast(kind, enabled=False))
            yield

    return settled


def overlap(inputs: Sequence[Any], written: Sequence[int]) -> bool:
    """Whether the storage of an input that is `written` overlaps another input's."""
    spans = {
        position: ((storage := each.untyped_storage()).data_ptr(), storage.nbytes())
        for position, each in enumerate(inputs)
        if isinstance(each, torch.Tensor)
    }
    spans_in_order = sorted((start, start + size, at) for at, (start, size) in spans.items())
    reach = reach_of_written = 0
    for start, end, position in spans_in_order:
        if start < (reach if position in written else reach_of_written):
            return True
        reach = max(reach, end)
        if position in written:
            reach_of_written = max(reach_of_written, end)
    return False
