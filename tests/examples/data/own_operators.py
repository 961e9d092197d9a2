"""Operators as users define them in PyTorch."""

import torch


@torch.library.custom_op("mine::scaled_pool", mutates_args=())
def scaled_pool(
    x: torch.Tensor, scale: torch.Tensor | None, window: int, gain: float = 1.5
) -> torch.Tensor:
    pooled = x.unfold(2, window, window).amax(3) * gain
    return pooled if scale is None else pooled * scale[:, None]


@scaled_pool.register_fake
def _(x, scale, window, gain=1.5):
    if scale is not None:
        torch._check(scale.shape[0] == x.shape[1])
    return x.new_empty(x.shape[0], x.shape[1], x.shape[2] // window)


# As an extension does it, with plain `int` in the schema.
torch.library.define(
    "mine::take", "(Tensor x, Tensor rows, int[] pad, bool total, str mode) -> (Tensor, Tensor)"
)


@torch.library.impl("mine::take", "CPU")
def _(x, rows, pad, total, mode):
    if x.dtype == torch.bfloat16:
        raise NotImplementedError
    taken = torch.nn.functional.pad(x[rows], pad, mode)
    return taken, taken.sum(None if total else 1).float()


@torch.library.register_fake("mine::take")
def _(x, rows, pad, total, mode):
    taken = x.new_empty(rows.shape[0], x.shape[1] + pad[0] + pad[1])
    return taken, x.new_empty(() if total else rows.shape[0], dtype=torch.float32)


@torch.library.custom_op("mine::positives", mutates_args=())
def positives(x: torch.Tensor) -> torch.Tensor:
    return x[x > 0]


@positives.register_fake
def _(x):
    return x.new_empty(torch.library.get_ctx().new_dynamic_size())


@torch.library.custom_op("mine::double", mutates_args=["x"])
def double(x: torch.Tensor) -> None:
    x *= 2
