"""A small copy of each autoencoder class in `diffusers`: the shape of its input, and its config."""

IMAGE, FRAME, VIDEO = (1, 3, 16, 16), (1, 3, 1, 16, 16), (1, 3, 5, 16, 16)
SOUND, STEREO = (1, 1, 256), (1, 2, 256)

TWO_LEVELS = {"block_out_channels": (32, 32), "layers_per_block": 1}
HUNYUAN = {"block_out_channels": (32,) * 5, "layers_per_block": 1, "latent_channels": 4}
ATTENTION = {"num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 8}
ACE_STEP = {"hidden_size": 16, "intermediate_size": 16, **ATTENTION}
WAN = {"base_dim": 8, "z_dim": 4, "dim_mult": [1, 1, 1, 1], "num_res_blocks": 1}
MINIMAX = {
    **TWO_LEVELS,
    "spatial_downsample_factors": (2, 2),
    "temporal_downsample_factors": (2, 2),
    "decoder_num_layers": 1,
    "decoder_num_attention_heads": 1,
}
VOCODER = {"resnet_kernel_sizes": [3], "resnet_dilations": [[1]]}


def blocks(down, up, levels=2):
    return {"down_block_types": (down,) * levels, "up_block_types": (up,) * levels}


PLAIN = {**TWO_LEVELS, **blocks("DownEncoderBlock2D", "UpDecoderBlock2D")}

AUTOENCODERS = {
    "AceStepAudioTokenDetokenizer": ((1, 2, 16), ACE_STEP),
    "AceStepAudioTokenizer": ((1, 2, 5, 64), {**ACE_STEP, "fsq_dim": 16}),
    "AsymmetricAutoencoderKL": (IMAGE, {}),
    "AutoencoderDC": (
        IMAGE,
        {
            "encoder_block_out_channels": (32, 32),
            "decoder_block_out_channels": (32, 32),
            "encoder_layers_per_block": (1, 1),
            "decoder_layers_per_block": (1, 1),
        },
    ),
    "AutoencoderKL": (IMAGE, PLAIN),
    "AutoencoderKLAllegro": (
        (1, 3, 24, 16, 16),
        {
            **TWO_LEVELS,
            **blocks("AllegroDownBlock3D", "AllegroUpBlock3D"),
            "temporal_downsample_blocks": (True, True),
            "temporal_upsample_blocks": (True, True),
        },
    ),
    "AutoencoderKLCogVideoX": (
        (1, 3, 17, 8, 8),
        {**TWO_LEVELS, **blocks("CogVideoXDownBlock3D", "CogVideoXUpBlock3D")},
    ),
    "AutoencoderKLCosmos": (
        (1, 3, 9, 16, 16),
        {
            "encoder_block_out_channels": (8, 8, 8),
            "decode_block_out_channels": (8, 8, 8),
            "num_layers": 1,
        },
    ),
    "AutoencoderKLFlux2": (IMAGE, PLAIN),
    "AutoencoderKLHunyuanImage": (
        IMAGE,
        {
            **TWO_LEVELS,
            "in_channels": 3,
            "out_channels": 3,
            "latent_channels": 4,
            "spatial_compression_ratio": 2,
            "sample_size": 16,
        },
    ),
    "AutoencoderKLHunyuanImageRefiner": ((1, 3, 1, 32, 32), HUNYUAN),
    "AutoencoderKLHunyuanVideo": (
        VIDEO,
        {**TWO_LEVELS, **blocks("HunyuanVideoDownBlock3D", "HunyuanVideoUpBlock3D")},
    ),
    "AutoencoderKLHunyuanVideo15": (VIDEO, HUNYUAN),
    "AutoencoderKLKVAE": (
        IMAGE,
        {"channels": 32, "num_enc_blocks": 1, "num_dec_blocks": 1, "ch_mult": (1, 1)},
    ),
    "AutoencoderKLKVAEAudio": (
        SOUND,
        {
            "encoder_dim": 8,
            "encoder_rates": [2, 2],
            "latent_dim": 64,
            "decoder_dim": 16,
            "decoder_rates": [2, 2],
        },
    ),
    "AutoencoderKLKVAEVideo": (VIDEO, {"ch": 32, "ch_mult": (1, 1), "num_res_blocks": 1}),
    "AutoencoderKLLTX2Audio": (
        (1, 2, 8, 64),
        {
            "base_channels": 32,
            "ch_mult": (1, 1),
            "num_res_blocks": 1,
            "norm_type": "group",
            "causality_axis": "none",
        },
    ),
    "AutoencoderKLLTX2Video": (
        (1, 3, 9, 64, 64),
        {"block_out_channels": (16,) * 4, "decoder_block_out_channels": (16, 32, 64)},
    ),
    "AutoencoderKLLTXVideo": (
        (1, 3, 9, 32, 32),
        {"block_out_channels": (8,) * 4, "decoder_block_out_channels": (8,) * 4},
    ),
    "AutoencoderKLMagvit": (
        VIDEO,
        {**TWO_LEVELS, **blocks("SpatialTemporalDownBlock3D", "SpatialTemporalUpBlock3D")},
    ),
    "AutoencoderKLMiniMaxH3": ((1, 3, 22, 8, 8), MINIMAX),
    "AutoencoderKLMiniMaxH3Audio": (
        (1, 1, 1600),
        {"encoder_dim": 4, "latent_dim": 64, "decoder_dim": 128},
    ),
    "AutoencoderKLMiniMaxH3Image": (IMAGE, MINIMAX),
    "AutoencoderKLMochi": (
        (1, 3, 5, 8, 8),
        {
            "encoder_block_out_channels": (32, 32),
            "decoder_block_out_channels": (32, 32),
            "layers_per_block": (1, 1, 1),
            "temporal_expansions": (2,),
            "spatial_expansions": (2,),
            "add_attention_block": (False, True, False),
        },
    ),
    "AutoencoderKLPH3Image": (FRAME, MINIMAX),
    "AutoencoderKLPImageOSS": (FRAME, MINIMAX),
    "AutoencoderKLQwenImage": (VIDEO, WAN),
    "AutoencoderKLQwenImage21": (
        (1, 4, 1, 32, 32),
        {**WAN, "decoder_base_dim": 8, "dim_mult": [1] * 5},
    ),
    "AutoencoderKLTemporalDecoder": (
        (2, 3, 16, 16),
        {**TWO_LEVELS, "down_block_types": ("DownEncoderBlock2D",) * 2},
    ),
    "AutoencoderKLWan": (VIDEO, WAN),
    "AutoencoderOobleck": (
        STEREO,
        {
            "encoder_hidden_size": 8,
            "downsampling_ratios": [2, 4],
            "channel_multiples": [1, 2],
            "decoder_channels": 8,
            "decoder_input_channels": 4,
        },
    ),
    "AutoencoderRAE": (
        IMAGE,
        {
            "encoder_hidden_size": 64,
            "encoder_num_hidden_layers": 1,
            "encoder_input_size": 28,
            "decoder_hidden_size": 32,
            "decoder_num_hidden_layers": 1,
            "decoder_intermediate_size": 32,
        },
    ),
    "AutoencoderSAME": (
        STEREO,
        {"patch_size": 4, "encoder_c_mults": (1,), "encoder_transformer_depths": (1,)},
    ),
    "AutoencoderTiny": (IMAGE, {}),
    "AutoencoderVidTok": (VIDEO, {"ch": 8, "num_res_blocks": 1}),
    "ConsistencyDecoderVAE": (
        IMAGE,
        {
            "encoder_block_out_channels": (32, 32),
            "encoder_down_block_types": ("DownEncoderBlock2D",) * 2,
            "encoder_layers_per_block": 1,
            "decoder_block_out_channels": (32, 32),
            "decoder_down_block_types": ("ResnetDownsampleBlock2D",) * 2,
            "decoder_up_block_types": ("ResnetUpsampleBlock2D",) * 2,
            "decoder_layers_per_block": 1,
        },
    ),
    "Cosmos3AVAEAudioTokenizer": (
        (1, 2, 3840),
        {"dec_dim": 4, "enc_dim": 8, "enc_intermediate_dim": 8, "enc_num_layers": 1},
    ),
    "Kandinsky6SRVAE": (
        VIDEO,
        {
            "encoder_block_out_channels": (16,) * 5,
            "decoder_block_out_channels": (16,) * 5,
            "layers_per_block": 1,
        },
    ),
    "LTX2VideoDiffusionDecoderModel": (
        (1, 128, 2, 2, 2),
        {
            "decoder_head_dim": 16,
            "decoder_stage_channels": (128, 64, 32, 32, 16),
            "decoder_stage_depths": (1,) * 5,
            "decoder_stage_kernels": ((1, 1, 1),) * 4,
            "decoder_stage5_kernel": (1, 1, 1),
        },
    ),
    "LTX2Vocoder": ((1, 2, 4, 64), {**VOCODER, "hidden_channels": 32}),
    "LTX2VocoderWithBWE": (
        (1, 2, 4, 64),
        {
            **VOCODER,
            **{f"bwe_{name}": value for name, value in VOCODER.items()},
            "hidden_channels": 64,
            "bwe_hidden_channels": 32,
        },
    ),
    "LongCatAudioDiTVae": ((1, 1, 4096), {"channels": 8, "latent_dim": 4, "encoder_latent_dim": 8}),
    "MMAudioVAE": ((1, 4096), {"hidden_channels": 8}),
    "MMAudioVocoder": ((1, 128, 4), {"upsample_initial_channel": 64}),
    "MiniMaxMusic3Vocoder": ((1, 128, 4), {"decoder_input_dim": 16, "decoder_hidden_dim": 32}),
    "RFD4ProteinaAutoencoder": (
        (1, 6, 32),
        {
            "atom37_mask": [[True] * 37] * 147,
            "allowed_residue_types": [[True] * 147] * 7,
            "nlayers": 1,
            "token_dim": 48,
        },
    ),
    "VQModel": (IMAGE, {**PLAIN, "norm_type": "spatial"}),
}
