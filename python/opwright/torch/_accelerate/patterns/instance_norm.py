"""An instance norm is a group norm with one channel to a group."""

from typing import Any

import torch
from torch.fx import Node
from torch.nn import functional

from opwright.torch._accelerate.changes import Norm
from opwright.torch._accelerate.graphs.nodes import calls, named_arguments, value
from opwright.torch._accelerate.graphs.rewrite import Pattern, Rewrite
from opwright.torch._accelerate.patterns import group_norm, kernels

aten = torch.ops.aten

_KIND = "instance norm"
# Those of the ATen operator, by the names that the function has for them.
_PARAMETERS = "input weight bias running_mean running_var use_input_stats momentum eps".split()


def _arguments(norm: Node) -> dict[str, Any]:
    if calls(norm, functional.instance_norm):
        return named_arguments(norm)
    return dict(zip(_PARAMETERS, norm.args, strict=False))


def _rewrite(rewrite: Rewrite, norm: Node) -> None:
    arguments = _arguments(norm)
    if not norm.users or arguments["running_mean"] or not arguments["use_input_stats"]:
        return
    x, *weights = (arguments[name] for name in ("input", "weight", "bias"))
    site = rewrite.norm_sites.of(norm)
    reason = group_norm.obstacle(*map(value, (x, *weights))) or kernels.why_unproven(value(x))
    if reason or not (groups := int(value(x).shape[1])):
        rewrite.outcome.norms[site] = Norm(left_because=reason or "it has no channels", kind=_KIND)
    else:
        inputs = x, *weights, groups, arguments["eps"]
        rewrite.outcome.norms[site] = group_norm.replace(rewrite, _KIND, norm, *inputs)


PATTERN = Pattern(
    [functional.instance_norm, aten.instance_norm.default],
    _rewrite,
    weak_signs=[
        *(torch.nn.InstanceNorm1d, torch.nn.InstanceNorm2d, torch.nn.InstanceNorm3d),
        functional.instance_norm,
    ],
)
