"""Collectives over some dimensions of a mesh. Going through DTensor lets a compiler trace them."""

import dataclasses
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Partial, Placement, Replicate, Shard


@dataclasses.dataclass
class Peers:
    """The processes whose coordinates differ from this one's only along `dims`."""

    mesh: Any
    dims: list[int]

    @property
    def rank(self) -> int:
        """Shards of one axis lie in this order."""
        rank = 0
        for dim in self.dims:
            rank = rank * self.mesh.size(dim) + self.mesh.get_local_rank(dim)
        return rank

    def start_of_shard(self, extent: int) -> int:
        """Each dimension in turn cuts what is left into chunks, as DTensor does."""
        start = 0
        for dim in self.dims:
            chunk = -(-extent // self.mesh.size(dim))
            skipped = min(chunk * self.mesh.get_local_rank(dim), extent)
            start, extent = start + skipped, min(chunk, extent - skipped)
        return start

    def gather(self, part: torch.Tensor) -> torch.Tensor:
        """Every peer's, along a new first axis."""
        return self._replicated(part.unsqueeze(0), Shard(0))

    def reduce(self, part: torch.Tensor, operation: str) -> torch.Tensor:
        return self._replicated(part, Partial(operation))

    def _replicated(self, part: torch.Tensor, placement: Placement) -> torch.Tensor:
        placements = [
            placement if dim in self.dims else Replicate() for dim in range(self.mesh.ndim)
        ]
        spread = DTensor.from_local(part, self.mesh, placements)
        return spread.redistribute(placements=[Replicate()] * self.mesh.ndim).to_local()
