"""Which values are changed in place. No rewrite moves a read of those, or copies them."""

import collections
from collections.abc import Iterator
from typing import Any

import torch
from torch.fx import Graph, Node

from opwright.torch._accelerate.nodes import value

# Running statistics, and rows that are longer than `max_norm`.
_UPDATE_THEIR_STATE = ("batch_norm", "instance_norm", "embedding")


class Writes:
    """Counts them for each storage, from the version counters that the trace left behind."""

    def __init__(self, graph: Graph) -> None:
        self._counts: dict[int, int] = collections.defaultdict(int)
        self._merged: dict[int, int] = {}
        for node in graph.nodes:
            for storage, tensor in self._storages(node):
                self._counts[storage] = max(self._counts[storage], tensor._version)
        for node in graph.nodes:
            for storage, _ in self._storages(_written_unseen(node)):
                self._counts[storage] += 1

    def touch(self, *operands: Any) -> bool:
        return any(self._counts[storage] > 0 for storage, _ in self._storages(operands))

    def forget_one(self, node: Node) -> None:
        for storage, _ in self._storages(node):
            self._counts[storage] -= 1

    def merge(self, a: Node, b: Node) -> None:
        """From now on the two share their memory."""
        for (kept, _), (other, _) in zip(self._storages(a), self._storages(b), strict=True):
            if kept != other:
                self._counts[kept] += self._counts[other]
                self._merged[other] = kept

    def _storages(self, operands: Any) -> Iterator[tuple[int, torch.Tensor]]:
        for tensor in torch.utils._pytree.tree_iter(torch.fx.map_arg(operands, value)):
            if isinstance(tensor, torch.Tensor) and tensor.layout == torch.strided:
                storage = tensor.untyped_storage()._cdata
                while storage in self._merged:
                    storage = self._merged[storage]
                yield storage, tensor


def _written_unseen(node: Node) -> list[Node]:
    """The operands that a call may write without counting it."""
    name = str(getattr(node.target, "__name__", ""))
    if name.endswith("_") or _is_mutable_operator(node.target):  # Such as _foreach_add_.
        return list(node.all_input_nodes)
    if any(kind in name for kind in _UPDATE_THEIR_STATE):
        return list(node.all_input_nodes)[1:]
    return []


def _is_mutable_operator(target: Any) -> bool:
    """Custom operators and Triton kernels need not count their writes."""
    if isinstance(target, torch._ops.OpOverloadPacket):
        return any(getattr(target, name)._schema.is_mutable for name in target.overloads())
    if isinstance(target, torch._ops.OpOverload):
        return bool(target._schema.is_mutable)
    return isinstance(target, torch._ops.HigherOrderOperator)
