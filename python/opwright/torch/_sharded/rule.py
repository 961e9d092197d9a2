"""The ways in which a call can be cut among processes."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch.distributed.tensor import Placement, Replicate, Shard

from opwright import _native
from opwright.torch._sharded.peers import Peers

# The arguments by their names, in the order of the schema.
Call = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Split:
    """Inputs that have no axis here, and outputs past the end of the list, are replicated."""

    axes: Mapping[str, int]
    outputs: Sequence[Placement]
    # Whether a process needs more than its own part to compute its outputs.
    is_joint: bool = False

    def placement_of_output(self, position: int) -> Placement:
        return self.outputs[position] if position < len(self.outputs) else Replicate()


class Rule:
    """It cuts along the batch that the spec names. Subclasses know of more."""

    def __init__(self, function: _native.Function, overload: Any) -> None:
        self.function = function
        self.overload = overload
        # The form that `Instance` calls has one more argument, which comes first.
        self._first = int(overload._schema.arguments[0].name == "_owner")

    def own_arguments(self, call: Call) -> tuple[Any, ...]:
        return tuple(call.values())[self._first :]

    def splits(self, call: Call) -> Iterator[Split]:
        names = list(call)[self._first :]
        extents = {
            (name, axis): _extent(call[name], axis)
            for name, axis in zip(names, self.function.input_batch_axes, strict=False)
            if axis is not None
        }
        if not extents:
            return
        # An input may have a form that is broadcast over the batch instead.
        batch = next(iter(extents.values()))
        axes = dict(place for place, extent in extents.items() if extent == batch)
        yield Split(axes, [Shard(axis) for axis in self.function.output_batch_axes])

    def run_jointly(self, local: Call, whole: Call, peers: Peers) -> Any:
        """For the splits that say so. `peers` have the other parts."""
        raise NotImplementedError


def _extent(value: Any, axis: int) -> Any:
    tensor = value[0] if isinstance(value, list | tuple) else value
    return tensor.shape[axis] if isinstance(tensor, torch.Tensor) and axis < tensor.ndim else None
