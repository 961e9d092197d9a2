"""Runs an operator on DTensors.

Along each dimension of the mesh, a call is cut as its first sharded input is, if the operator can
be cut that way. The other inputs are redistributed to match, and each process runs its own part.
"""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Placement, Replicate, Shard

from opwright import _native
from opwright.torch._overloads import by_name
from opwright.torch._sharded import boxes, norms, scatters
from opwright.torch._sharded.peers import Peers
from opwright.torch._sharded.rule import Call, Rule, Split

# The built-in operators that can be cut along more than the batch that their specs name.
_RULES = {**boxes.RULES, **norms.RULES, **scatters.RULES}


def register(
    library: torch.library.Library,
    overload: Any,
    function: _native.Function,
    tensors: _native.TorchTensors,
) -> None:
    kind = _RULES.get(function.name, Rule) if library.ns == "opwright" else Rule
    dispatch = functools.partial(_dispatch, kind(function, overload), tensors)
    torch.library.register_torch_dispatch(overload, DTensor, dispatch, lib=library)


@torch.no_grad()
def _dispatch(
    rule: Rule, library: _native.TorchTensors, _: Any, func: Any, types: Any, args: Any, kwargs: Any
) -> Any:
    call = by_name(func, args, kwargs)
    sharded = [part for value in call.values() for part in _parts(value) if _is_distributed(part)]
    mesh = sharded[0].device_mesh
    if any(tensor.device_mesh != mesh for tensor in sharded):
        raise ValueError(f"{rule.function.name}: its inputs are on different meshes")
    # This checks the whole call, so that every process refuses a wrong one before any waits.
    wholes = rule.function.infer_outputs(library, rule.own_arguments(call), lambda _, bound: bound)

    splits = [_split_along(dim, rule, call) for dim in range(mesh.ndim)]
    local = {name: _local(name, value, splits, mesh) for name, value in call.items()}
    peers = Peers(mesh, [dim for dim, split in enumerate(splits) if split.is_joint])
    result = rule.run_jointly(local, call, peers) if peers.dims else func(*local.values())

    outputs = []
    for position, (part, (_, sizes, axes)) in enumerate(zip(_parts(result), wholes, strict=True)):
        placements = [split.placement_of_output(position) for split in splits]
        whole = torch.empty_permuted(sizes, axes, device="meta")
        # Without a shard, the part has the real extent of a size that depends on data.
        model = whole if any(placement.is_shard() for placement in placements) else part
        outputs.append(
            DTensor.from_local(part, mesh, placements, shape=model.shape, stride=model.stride())
        )
    return outputs if isinstance(result, list) else outputs[0]


def _parts(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value]


def _is_distributed(value: Any) -> bool:
    return isinstance(value, DTensor)


def _split_along(dim: int, rule: Rule, call: Call) -> Split:
    splits = list(rule.splits(call))
    for name, value in call.items():
        for tensor in filter(_is_distributed, _parts(value)):
            for split in splits:
                if name in split.axes and tensor.placements[dim] == Shard(split.axes[name]):
                    return split
    return Split({}, [])


def _local(name: str, value: Any, splits: Sequence[Split], mesh: Any) -> Any:
    """A plain tensor counts as replicated. Taking a shard of that needs no communication."""
    if isinstance(value, list | tuple):
        return [_local(name, part, splits, mesh) for part in value]
    placements: list[Placement] = [
        Shard(split.axes[name]) if name in split.axes else Replicate() for split in splits
    ]
    if not _is_distributed(value):
        if value is None or not any(placement.is_shard() for placement in placements):
            return value
        value = DTensor.from_local(value, mesh, [Replicate()] * mesh.ndim)
    if list(value.placements) != placements:
        value = value.redistribute(placements=placements)
    return value.to_local()
