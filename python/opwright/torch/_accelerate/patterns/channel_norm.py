"""A norm over the channels of each pixel, with the steps around it, is one kernel.

The channels must be axis 1 of the model's own tensor, which may be permuted for the norm. So the
norms of a transformer's tokens are left to PyTorch, which has nothing to fuse with them.
"""

import operator

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import guard_or_false
from torch.nn import functional

from opwright.torch._accelerate.changes import Norm
from opwright.torch._accelerate.graphs import moves
from opwright.torch._accelerate.graphs.nodes import always_equal, calls, value
from opwright.torch._accelerate.graphs.rewrite import Pattern, Rewrite
from opwright.torch._accelerate.patterns import kernels
from opwright.torch._accelerate.patterns.norms import formulas, fusion
from opwright.torch._accelerate.patterns.norms.call import Call, affine_steps
from opwright.torch._accelerate.signs import Together

aten = torch.ops.aten

_KINDS = {"rms": "RMS norm", "l2": "L2 norm", "layer": "layer norm"}
_MOST_CHANNELS = 65536  # From its spec.


def _rewrite(rewrite: Rewrite, node: Node) -> None:
    if not node.users:
        return
    if calls(node, aten.mul.Tensor, aten.div.Tensor):
        if formula := formulas.as_norm(node):
            _replace(rewrite, node, formula)
        return
    x, shape, *rest = node.args
    if len(shape) != 1:
        return
    if calls(node, aten.rms_norm.default):
        weight, epsilon = (*rest, None, None)[:2]
        epsilon = torch.finfo(torch.float32).eps if epsilon is None else epsilon
        _replace(rewrite, node, formulas.Formula(x, value(x).ndim - 1, "rms", epsilon), weight)
    elif [user.args[1:] for user in node.users] == [(0,)]:
        formula = formulas.Formula(x, value(x).ndim - 1, "layer", rest[2])
        _replace(rewrite, *node.users, formula, *rest[:2])


def _replace(
    rewrite: Rewrite, result: Node, formula: formulas.Formula, *weights: Node | None
) -> None:
    x, order = moves.before_widening(formula.x), list(range(value(formula.x).ndim))
    while order[formula.axis] != 1 and (inner := moves.permutation(x)):
        x, order = moves.before_widening(x.args[0]), [inner[axis] for axis in order]
    if order[formula.axis] != 1 or not 3 <= len(order) <= 5:
        return
    tensors = [value(each) for each in (x, result, *weights) if each]
    if not kernels.has_kernels(*tensors) or not isinstance(formula.epsilon, int | float):
        return
    has_type = value(result).dtype in (value(x).dtype, torch.float32)
    has_shape = always_equal(value(result).shape, value(formula.x).shape)
    if not has_type or not has_shape or not guard_or_false(value(x).shape[1] <= _MOST_CHANNELS):
        return

    kind, site = _KINDS[formula.mode], rewrite.norm_sites.of(result)
    if reason := kernels.why_unproven(value(x)):
        rewrite.outcome.norms[site] = Norm(left_because=reason, kind=kind)
        return
    affine = affine_steps([formula.gain] if formula.gain != 1 else weights, tuple(order))
    call = Call(kind, x, formula.mode, float(formula.epsilon), result, tuple(order), affine)
    rewrite.outcome.norms[site] = fusion.fuse(rewrite, call)


def _spellings(names: str) -> list[object]:
    owners = (torch, torch.Tensor)
    return [getattr(each, name) for name in names.split() for each in owners if hasattr(each, name)]


PATTERN = Pattern(
    [aten.mul.Tensor, aten.div.Tensor, aten.rms_norm.default, aten.native_layer_norm.default],
    _rewrite,
    weak_signs=[
        *(torch.nn.LayerNorm, functional.layer_norm, torch.layer_norm),
        *(torch.nn.RMSNorm, functional.rms_norm, torch.rms_norm),
        *(functional.normalize, torch.norm, torch.Tensor.norm),
        *(torch.linalg.norm, torch.linalg.vector_norm),
        Together(
            [operator.pow, *_spellings("sqrt rsqrt pow")], _spellings("mean sum var var_mean")
        ),
    ],
)
