"""Published networks with random weights, or small ones of the same blocks."""

import itertools
from typing import Any, Literal

import diffusers
import torch
from diffusers import UNet2DConditionModel
from diffusers.models.autoencoders.vae import Decoder
from torch import nn

# A CPU's size; a few frames, or a whole image; and what a pipeline decodes by default.
Size = Literal["tiny", "short", "full"]

_FLUX = {
    "down_block_types": ["DownEncoderBlock2D"] * 4,
    "up_block_types": ["UpDecoderBlock2D"] * 4,
    "block_out_channels": [128, 256, 512, 512],
    "layers_per_block": 2,
    "latent_channels": 16,
    "sample_size": 1024,
    "use_quant_conv": False,
    "use_post_quant_conv": False,
}
# The class in `diffusers`, and the latent's shape at each size.
DECODERS: dict[str, tuple[str, tuple[int, ...], tuple[int, ...], tuple[int, ...]]] = {
    "flux": ("AutoencoderKL", (16, 24, 24), (16, 128, 128), (16, 128, 128)),
    "qwen_image": ("AutoencoderKLQwenImage", (16, 1, 24, 24), (16, 1, 166, 166), (16, 1, 166, 166)),
    "wan": ("AutoencoderKLWan", (16, 3, 10, 12), (16, 5, 60, 104), (16, 21, 60, 104)),
    "cogvideox": ("AutoencoderKLCogVideoX", (16, 3, 8, 8), (16, 3, 60, 90), (16, 13, 60, 90)),
    "hunyuan_video": (
        "AutoencoderKLHunyuanVideo",
        (16, 2, 8, 8),
        (16, 5, 32, 32),
        (16, 16, 68, 120),
    ),
    "ltx": ("AutoencoderKLLTXVideo", (128, 2, 4, 4), (128, 6, 16, 22), (128, 21, 16, 22)),
}


def decoder(name: str, size: Size) -> tuple[Any, torch.Tensor]:
    """An autoencoder without its encoder, and a latent for its `decode`."""
    kind, tiny, short, full = DECODERS[name]
    vae = getattr(diffusers, kind)(**(_FLUX if name == "flux" else {}))
    vae.encoder = nn.Identity()
    if name == "hunyuan_video":  # Its pipelines run out of memory otherwise.
        vae.enable_tiling()
    return vae, torch.randn(1, *{"tiny": tiny, "short": short, "full": full}[size])


class VolumeUNet(nn.Module):
    """As nnU-Net configures one for 3D segmentation."""

    def __init__(self, widths: tuple[int, ...] = (32, 64, 128, 256, 320)) -> None:
        super().__init__()
        pairs = list(itertools.pairwise(widths))
        self.first = _stage(1, widths[0], 1)
        self.down = nn.ModuleList(_stage(narrow, wide, 2) for narrow, wide in pairs)
        self.up = nn.ModuleList(nn.ConvTranspose3d(wide, narrow, 2, 2) for narrow, wide in pairs)
        self.merge = nn.ModuleList(_stage(2 * narrow, narrow, 1) for narrow, _ in pairs)
        self.last = nn.Conv3d(widths[0], 2, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips = [self.first(x)]
        for stage in self.down:
            skips.append(stage(skips[-1]))
        x = skips.pop()
        for up, merge in zip(reversed(self.up), reversed(self.merge), strict=True):
            x = merge(torch.cat([up(x), skips.pop()], 1))
        return self.last(x)


def _stage(channels: int, width: int, stride: int) -> nn.Module:
    convolutions = nn.Conv3d(channels, width, 3, stride, 1), nn.Conv3d(width, width, 3, 1, 1)
    layers = (
        (each, nn.InstanceNorm3d(width, affine=True), nn.LeakyReLU(0.01, True))
        for each in convolutions
    )
    return nn.Sequential(*itertools.chain(*layers))


def vae_decoder(*, small: bool = False) -> torch.nn.Module:
    channels = [32, 64] if small else [128, 256, 512, 512]
    blocks = ["UpDecoderBlock2D"] * len(channels)
    return Decoder(4, 3, blocks, channels, layers_per_block=1 if small else 2)


def unet(*, small: bool = False) -> torch.nn.Module:
    if not small:
        return UNet2DConditionModel(cross_attention_dim=768)
    return UNet2DConditionModel(
        down_block_types=["CrossAttnDownBlock2D", "DownBlock2D"],
        up_block_types=["UpBlock2D", "CrossAttnUpBlock2D"],
        block_out_channels=[32, 64],
        layers_per_block=1,
        cross_attention_dim=32,
    )
