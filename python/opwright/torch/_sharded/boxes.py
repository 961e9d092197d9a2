"""ROIAlign's boxes name their images, so its batch is not that of its output."""

from collections.abc import Iterator
from typing import Any

from torch.distributed.tensor import Partial, Shard

from opwright.torch._sharded.peers import Peers
from opwright.torch._sharded.rule import Call, Rule, Split


class _RoiAlign(Rule):
    def splits(self, call: Call) -> Iterator[Split]:
        yield Split({"X": 0}, [Partial()], is_joint=True)
        yield Split({"X": 1}, [Shard(1)])
        yield Split({"rois": 0, "batch_indices": 0}, [Shard(0)])

    def run_jointly(self, local: Call, whole: Call, peers: Peers) -> Any:
        """A box of another process's image gives zeros, so the parts add up to the whole."""
        images = local["batch_indices"] - peers.start_of_shard(whole["X"].shape[0])
        return self.overload(*(local | {"batch_indices": images}).values())


RULES: dict[str, type[Rule]] = {"ROIAlign_TRT": _RoiAlign}
