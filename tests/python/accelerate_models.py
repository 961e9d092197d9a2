"""What the tests of `accelerate` and of the backends share."""

import copy

import torch
from opwright.torch import accelerate
from torch import nn
from torch.nn import functional
from torch_models import randomised


class Parts(nn.Module):
    def __init__(self, body):
        super().__init__()
        self.body = body
        self.conv, self.other = nn.Conv2d(8, 8, 3, padding=1), nn.Conv2d(8, 8, 1)
        self.norm = nn.GroupNorm(2, 8)
        self.register_buffer("state", image())

    def forward(self, *inputs):
        return self.body(self, *inputs)


def block(m, x):
    return m.other(functional.silu(m.norm(m.conv(x) + x)))


@torch.library.custom_op("accelerate_tests::double_", mutates_args=["x"])
def double_(x: torch.Tensor) -> None:
    x.mul_(2)


def custom_write(m, x):
    total = m.conv(x) + x
    double_(x)
    return m.norm(total)


def pair(body, device="cpu"):
    """A model, and an accelerated copy."""
    original = randomised(body if isinstance(body, nn.Module) else Parts(body)).to(device)
    return original, accelerate(copy.deepcopy(original))


def image(device="cpu", batch=2, height=5):
    return torch.randn(batch, 8, height, 6, device=device)


def on_our_kernels(function, *arguments, fused=False):
    """Doing nothing would give the right result too, so this asks the profiler what ran.

    A trace calls PyTorch's norm on tensors without data, so its absence cannot be asked for.
    """
    with torch.autograd.profiler.profile() as profile:
        result = function(*arguments)
    ours = {event.name for event in profile.function_events if event.name.startswith("opwright::")}
    assert "opwright::SkipGroupNorm" in ours if fused else ours
    return result


class Video(nn.Module):
    def __init__(self, body, channels=8):
        super().__init__()
        self.body = body
        self.conv = nn.Conv3d(channels, channels, 3, padding=1)
        self.valid = nn.Conv3d(channels, channels, 3)
        self.scale, self.shift = nn.Conv3d(2, channels, 1), nn.Conv3d(2, channels, 1)
        self.norm = nn.GroupNorm(2, channels)
        self.instance = nn.InstanceNorm3d(channels, affine=True)
        self.rms, self.layer = nn.RMSNorm(channels), nn.LayerNorm(channels)
        self.gamma, self.beta = (nn.Parameter(torch.randn(channels, 1, 1, 1)) for _ in range(2))

    def forward(self, *inputs):
        return self.body(self, *inputs)


def video(device, frames=4, batch=2, channels=8):
    return torch.randn(batch, channels, frames, 4, 6, device=device)
