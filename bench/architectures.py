"""Stable Diffusion 1.5's networks with random weights, or small ones of the same blocks."""

import torch
from diffusers import UNet2DConditionModel
from diffusers.models.autoencoders.vae import Decoder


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
