"""Where the updates of a scatter are sharded, each process scatters its own into a whole output."""

import dataclasses
import math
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

        def scatter(base: torch.Tensor, reduction: str, values: Any = updates) -> torch.Tensor:
            changed = {"data": base, "updates": values.to(base.dtype), "reduction": reduction}
            return torch.ops.opwright.ScatterElements(*self.own_arguments(local | changed))

        def mark(number: int, reduction: str) -> torch.Tensor:
            zeros = torch.zeros_like(local["data"], dtype=torch.int32)
            return scatter(zeros, reduction, zeros.new_full(updates.shape, number))

        return _Parts(scatter, mark, local["data"], peers).combined(local["reduction"] or "none")


class _GatherScatter(Rule):
    def splits(self, call: Call) -> Iterator[Split]:
        yield Split(dict.fromkeys(["sources", "targets", "weights"], 0), [], is_joint=True)
        for axis, extent in enumerate(call["x"].shape[1:], 1):
            given = [name for name in ("data", "x", "weights") if call[name] is not None]
            cut = [name for name in given if call[name].shape[axis : axis + 1] == (extent,)]
            yield Split(dict.fromkeys(cut, axis), [Shard(axis)])

    def run_jointly(self, local: Call, whole: Call, peers: Peers) -> Any:
        data, x, targets = local["data"], local["x"], local["targets"]
        column = (len(data), *[1] * (x.ndim - 1))
        wide = {name: local[name].float() for name in ("x", "weights") if local[name] is not None}

        def scatter(base: torch.Tensor, reduction: str) -> torch.Tensor:
            changed = {"data": base, "reduction": reduction, "include_self": 1}
            return torch.ops.opwright.GatherScatter(*self.own_arguments(local | wide | changed))

        def mark(number: int, reduction: str) -> torch.Tensor:
            zeros = targets.new_zeros(len(data), dtype=torch.int32)
            numbers = zeros.new_full(targets.shape, number)
            return torch.ops.opwright.ScatterElements(zeros, targets, numbers, 0, reduction).view(
                column
            )

        rows = data.view(column).expand(-1, *x.shape[1:]) if data.ndim == 1 else data
        parts = _Parts(scatter, mark, rows, peers)
        return parts.combined(local["reduction"] or "add", local["include_self"] != 0)


_IDENTITIES = {"add": -0.0, "mean": -0.0, "mul": 1, "min": math.inf, "max": -math.inf}


@dataclasses.dataclass
class _Parts:
    # Scatters this process's updates into a tensor, by a reduction.
    scatter: Callable[[torch.Tensor, str], torch.Tensor]
    # Likewise, but with one whole number for each update, and into zeros.
    mark: Callable[[int, str], torch.Tensor]
    data: torch.Tensor
    peers: Peers

    def combined(self, reduction: str, includes_data: bool = True) -> torch.Tensor:
        # 16-bit floats are rounded once, as they are without shards.
        wide = self.data.float() if self.data.is_floating_point() else self.data
        if reduction == "none":
            return self._last(wide).to(self.data.dtype)
        if reduction == "mean" or not includes_data:
            counts = self.peers.reduce(self.mark(1, "add"), "sum")
        if not includes_data:
            wide = wide.masked_fill(counts > 0, _IDENTITIES[reduction])
        if reduction in ("min", "max"):
            result = self._extreme(self.scatter(wide, reduction), reduction)
        else:
            own, collective = ("mul", "product") if reduction == "mul" else ("add", "sum")
            part = self.scatter(self._once(wide, _IDENTITIES[own]), own)
            result = self.peers.reduce(part, collective)
        if reduction == "mean":
            counts = counts + 1 if includes_data else counts.clamp_min(1)
            result = result / counts if result.is_floating_point() else result // counts
        return result.to(self.data.dtype)

    def _once(self, data: torch.Tensor, identity: float) -> torch.Tensor:
        return data if self.peers.rank == 0 else torch.full_like(data, identity)

    def _last(self, data: torch.Tensor) -> torch.Tensor:
        """Each element comes from the last process that has an update for it, or else the first."""
        owners = self.peers.reduce(self.mark(self.peers.rank, "max"), "max")
        bits = _bits(self.scatter(data, "none"))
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


RULES: dict[str, type[Rule]] = {
    "ScatterElements": _ScatterElements,
    "GatherScatter": _GatherScatter,
}
