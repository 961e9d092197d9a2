"""Makes asking for a gradient an error, where PyTorch would only warn and drop it.

The error is an operator of its own. torch.compile traces the backward pass whenever a weight
requires a gradient, and must not fail unless that pass is run.
"""

from collections.abc import Sequence
from typing import Any

import torch


def _refusal(name: str) -> RuntimeError:
    return RuntimeError(
        f"{name} is for inference and has no gradient. Train with PyTorch's own operators, or"
        " detach its inputs."
    )


@torch.library.custom_op("opwright_autograd::refuse", mutates_args=())
def _refuse(
    name: str, incoming: torch.Tensor, sizes: Sequence[int], dtype: torch.dtype
) -> torch.Tensor:
    raise _refusal(name)


@_refuse.register_fake
def _(name: str, incoming: torch.Tensor, sizes: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
    return incoming.new_empty(sizes, dtype=dtype)


class RefusedGradient(torch.autograd.Function):
    """Ties the outputs of the operator `name` to its inputs, and keeps neither alive."""

    @staticmethod
    def forward(ctx: Any, name: str, outputs: list[torch.Tensor], *inputs: Any) -> Any:
        ctx.operator_name = name
        ctx.wanted = [
            (tensor.shape, tensor.dtype) if is_needed else None
            for tensor, is_needed in zip(inputs, ctx.needs_input_grad[2:], strict=True)
        ]
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *incoming: Any) -> Any:
        gradients = [
            wanted and _refuse(ctx.operator_name, incoming[0], *wanted) for wanted in ctx.wanted
        ]
        return None, None, *gradients

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        raise _refusal(ctx.operator_name)
