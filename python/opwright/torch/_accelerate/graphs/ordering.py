"""What must run, and in which order."""

from collections.abc import Collection, Iterable

import torch
from torch.fx import Node

from opwright.torch._accelerate.graphs.nodes import family, is_pure

aten = torch.ops.aten

# A pattern visits nodes in order, and would miss one that has been moved behind it.
_ANCHORED = (aten.native_group_norm, aten.native_layer_norm, torch.nn.functional.instance_norm)


def needless_without(node: Node, kept: Collection[Node]) -> set[Node]:
    """It, and all that is computed only for it and not for those that are `kept`."""
    needless = {node}
    pending = set(node.all_input_nodes)
    while pending:
        node = max(pending)
        pending.remove(node)
        if node not in kept and is_pure(node) and needless.issuperset(node.users):
            needless.add(node)
            pending.update(node.all_input_nodes)
    return needless


def hoist(nodes: Iterable[Node], place: Node, later: Collection[Node]) -> bool:
    """Moves them before `place`, unless they need one of the values that are only made `later`."""
    moved: set[Node] = set()
    pending = list(nodes)
    while pending:
        node = pending.pop()
        if node in later or node is place:
            return False
        if node > place and node not in moved:
            if not is_pure(node) or family(node) in _ANCHORED:
                return False
            moved.add(node)
            pending += node.all_input_nodes
    for node in sorted(moved):
        place.prepend(node)
    return True
