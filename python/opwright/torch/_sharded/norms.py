"""A norm may be cut along a spatial axis. A group norm then exchanges the moments of its groups."""

from collections.abc import Iterator
from typing import Any

import torch
from torch.distributed.tensor import Shard

from opwright.torch._sharded.peers import Peers
from opwright.torch._sharded.rule import Call, Rule, Split

# GroupNormalizationPlugin's names for the arguments of the others.
_NVIDIAS = {
    "input": "X",
    "scale": "gamma",
    "bias": "beta",
    "num_groups": "groups",
    "eps": "epsilon",
}


class _Norm(Rule):
    def splits(self, call: Call) -> Iterator[Split]:
        yield from super().splits(call)
        fused = self._as_fused(call)
        x = fused["X"]
        first = 1 if fused["channels_last"] else 2
        is_joint = "groups" in fused and fused.get("moments") is None
        for spatial, axis in enumerate(range(first, first + x.ndim - 2)):
            others = [
                name for name in ("skip", "scale", "shift", "past") if _has_axis(fused, name, axis)
            ]
            is_padded = any(
                fused[pads][spatial] for pads in ("pad_before", "pad_after") if pads in fused
            )
            is_joined = spatial == 0 and "past" in fused and fused["past"].ndim > 1
            if (
                not is_padded
                and not is_joined
                and all(fused[name].shape[axis] == x.shape[axis] for name in others)
            ):
                own = "X" if "X" in call else "input"
                yield Split(dict.fromkeys([own, *others], axis), [Shard(axis)] * 2, is_joint)

    def run_jointly(self, local: Call, whole: Call, peers: Peers) -> Any:
        fused = self._as_fused(local)
        summed = {name: fused.pop(name) for name in ("skip", "bias") if name in fused}
        has_skip = "skip" in summed and summed["skip"].ndim > 1
        if has_skip and whole["skip"].shape != whole["X"].shape:
            summed["skip"] = summed["skip"].flatten(1)
        keeps_sum = fused.pop("num_outputs", 1) == 2
        moments, *total = torch.ops.opwright.GroupMoments(
            fused["X"],
            summed.get("skip"),
            summed.get("bias"),
            fused["groups"],
            fused["channels_last"],
            1 + has_skip,
        )
        inputs = dict.fromkeys(("gamma", "beta", "skip", "bias", "scale", "shift", "past"))
        fused |= {"X": total[0] if has_skip else fused["X"], "moments": peers.gather(moments)}
        (y,) = torch.ops.opwright.FusedGroupNorm(**inputs | fused)
        return y if self.function.output_count == 1 else [y, *total][: 1 + keeps_sum]

    def _as_fused(self, call: Call) -> Call:
        """The arguments that are given, as FusedGroupNorm takes them."""
        given = {
            name: value for name, value in call.items() if value is not None and name != "_owner"
        }
        if "input" in given:
            given = {_NVIDIAS[name]: value for name, value in given.items()}
            affine = {name: given[name].flatten() for name in ("gamma", "beta")}
            return {"groups": 1, "channels_last": 0} | given | affine
        if isinstance(given.get("activation"), int):
            given["activation"] = ("none", "silu")[given["activation"]]
        return {"channels_last": 1} | given


def _has_axis(call: Call, name: str, axis: int) -> bool:
    """Whether that input varies along a spatial axis of X."""
    if name not in call or call[name].ndim != call["X"].ndim:
        return False
    if name == "skip":
        return bool(call[name].shape == call["X"].shape)
    return name == "past" or bool(call[name].shape[axis] != 1)


RULES: dict[str, type[Rule]] = dict.fromkeys(
    ("GroupNorm", "SkipGroupNorm", "GroupNormalizationPlugin", "FusedGroupNorm", "ChannelNorm"),
    _Norm,
)
