"""Nearest upsampling only copies, so it needs no casts to float32 and back around it."""

import torch
from torch.fx import Node

from opwright.torch._accelerate.graphs import moves
from opwright.torch._accelerate.graphs.nodes import value
from opwright.torch._accelerate.graphs.rewrite import Pattern, Rewrite
from opwright.torch._accelerate.patterns import kernels
from opwright.torch._accelerate.patterns.upsampling import is_nearest

aten = torch.ops.aten


def _rewrite(rewrite: Rewrite, cast: Node) -> None:
    upsampling = cast.args[0]
    if not moves.is_cast(cast) or not is_nearest(upsampling) or len(upsampling.users) != 1:
        return
    if not upsampling.args or not kernels.is_proven_for(value(cast)):
        return
    wide = upsampling.args[0]
    narrow = moves.before_widening(wide)
    if value(narrow).dtype == value(cast).dtype:
        upsampling.update_arg(0, narrow)
        rewrite.discard(wide)
        rewrite.replace(cast, upsampling)


PATTERN = Pattern([aten._to_copy.default], _rewrite, helps_compilers=False)
