"""`opwright._arrays.Arrays` for PyTorch. torch.compile traces all of it."""

from typing import Any

import torch

from opwright._arrays import refuse_mask
from opwright.torch._register import builtin_overloads, builtin_shortcuts, may_have_tangents


def adopt(array: Any) -> Any:
    if hasattr(array, "__torch_function__"):
        return array
    refuse_mask(array)
    return torch.as_tensor(array)


def broadcast(array: Any, shape: tuple[int, ...]) -> Any:
    return array.expand(shape)


def call(name: str, *arguments: Any) -> Any:
    if not torch.compiler.is_dynamo_compiling() and not may_have_tangents():
        result = builtin_shortcuts[name](arguments)
        if result is not None:
            return result
    if name in ("GroupNorm", "SkipGroupNorm") and torch.compiler.is_exporting():
        arguments = _with_affine(*arguments)
    elif name in ("FusedGroupNorm", "ChannelNorm") and torch.compiler.is_exporting():
        arguments = _without_gaps(*arguments)
    return builtin_overloads[name](*arguments)


def _with_affine(x: Any, gamma: Any, beta: Any, *others: Any) -> tuple[Any, ...]:
    """TensorRT cannot leave out an input in the middle, so an exported norm has both."""
    channels = x.shape[1:2]
    gamma = x.new_ones(channels, dtype=torch.float32) if gamma is None else gamma
    beta = x.new_zeros(channels, dtype=torch.float32) if beta is None else beta
    return x, gamma, beta, *others


def _without_gaps(x: Any, *others: Any) -> tuple[Any, ...]:
    """For the same reason. These norms take an empty input for one that is left out."""
    last = max(
        [at for at, value in enumerate(others) if isinstance(value, torch.Tensor)], default=0
    )
    return (
        x,
        *[x.new_empty(0) if value is None else value for value in others[:last]],
        *others[last:],
    )
