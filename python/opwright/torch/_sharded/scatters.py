"""Where the updates of a scatter are sharded, each process scatters its own into a whole output."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.distributed.tensor import Shard

from opwright.torch._sharded.peers import Peers
from opwright.torch._sharded.rule import Call, Rule, Split


class _ScatterElements(Rule):
    def splits(self, call: Call) -> Iterator[Split]:
        data, indices, updates = call["data"], call["indices"], call["updates"]
        for axis in range(data.ndim):
            is_broadcast = indices.shape[axis] != updates.shape[axis]
            axes = dict.fromkeys(["updates"] if is_broadcast else ["indices", "updates"], axis)
            if axis == (call["axis"] or 0) % data.ndim:
                yield Split(axes, [], is_joint=True)
            elif data.shape[axis] == updates.shape[axis]:
                yield Split({"data": axis} | axes, [Shard(axis)])

    def run_jointly(self, local: Call, whole: Call, peers: Peers) -> Any:
        updates = local["updates"]

        def scatter(base: torch.Tensor, reduction: str, mark: int | None) -> torch.Tensor:
            values = updates.to(base.dtype) if mark is None else base.new_full(updates.shape, mark)
            changed = {"data": base, "updates": values, "reduction": reduction}
            arguments = self.own_arguments(local | changed)
            return torch.ops.opwright.ScatterElements(*arguments)

        return _Parts(scatter, local["data"], peers).combined(local["reduction"] or "none")


@dataclasses.dataclass
class _Parts:
    """`scatter(base, reduction, mark)` scatters this process's updates, or `mark` for each."""

    scatter: Callable[[torch.Tensor, str, int | None], torch.Tensor]
    data: torch.Tensor
    peers: Peers

    def combined(self, reduction: str) -> torch.Tensor:
        # 16-bit floats are rounded once, as they are without shards.
        wide = self.data.float() if self.data.is_floating_point() else self.data
        if reduction == "none":
            result = self._last(wide)
        elif reduction in ("min", "max"):
            result = self._extreme(self.scatter(wide, reduction, None), reduction)
        elif reduction == "mul":
            result = self.peers.reduce(self.scatter(self._once(wide, 1), "mul", None), "product")
        else:
            result = self.peers.reduce(self.scatter(self._once(wide, -0.0), "add", None), "sum")
        if reduction == "mean":
            counts = self.peers.reduce(self.scatter(self._zeros(), "add", 1), "sum") + 1
            result = result / counts if result.is_floating_point() else result // counts
        return result.to(self.data.dtype)

    def _once(self, data: torch.Tensor, identity: float) -> torch.Tensor:
        return data if self.peers.rank == 0 else torch.full_like(data, identity)

    def _zeros(self) -> torch.Tensor:
        return torch.zeros_like(self.data, dtype=torch.int32)

    def _last(self, data: torch.Tensor) -> torch.Tensor:
        """Each element comes from the last process that has an update for it, or else the first."""
        owners = self.peers.reduce(self.scatter(self._zeros(), "max", self.peers.rank), "max")
        bits = _bits(self.scatter(data, "none", None))
        return self.peers.reduce(bits * (owners == self.peers.rank), "sum").view(data.dtype)

    def _extreme(self, part: torch.Tensor, reduction: str) -> torch.Tensor:
        """Collectives may drop a NaN, so floats go as integers in the same order."""
        if not part.is_floating_point():
            return self.peers.reduce(part, reduction)
        limits = torch.iinfo(torch.int32)
        keys = _in_order(_bits(part)).masked_fill(part.isnan(), getattr(limits, reduction))
        return _in_order(self.peers.reduce(keys, reduction)).view(part.dtype)


def _bits(values: torch.Tensor) -> torch.Tensor:
    return values.view(torch.int32) if values.is_floating_point() else values


def _in_order(bits: torch.Tensor) -> torch.Tensor:
    """Between a float32's bits and an integer that compares as it does, in either direction."""
    return torch.where(bits < 0, bits ^ 0x7FFFFFFF, bits)


RULES: dict[str, type[Rule]] = {"ScatterElements": _ScatterElements}
