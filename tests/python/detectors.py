"""Small copies of detectors from `transformers`, with seeded weights."""

import torch
import transformers

_BACKBONE = {
    "embedding_size": 8,
    "hidden_sizes": [8, 16, 24, 32],
    "depths": [1, 1, 1, 1],
    "layer_type": "basic",
    "out_indices": [2, 3, 4],
}
_TRANSFORMER = {
    "d_model": 32,
    "encoder_layers": 1,
    "decoder_layers": 2,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 32,
    "decoder_ffn_dim": 32,
    "num_queries": 10,
    "num_labels": 3,
}


class Detector(torch.nn.Module):
    """From images to each query's logits, box and features."""

    def __init__(self, model):
        super().__init__()
        self.model = model
        # As they are initialised, every point lies on a regular grid and weighs the same.
        for name, parameter in model.named_parameters():
            if name.endswith(("sampling_offsets.weight", "attention_weights.weight")):
                torch.nn.init.normal_(parameter, std=0.1)

    def forward(self, images):
        outputs = self.model(pixel_values=images)
        return torch.cat([outputs.logits, outputs.pred_boxes, outputs.last_hidden_state], -1)


def _real_time(architecture, **options):
    config = architecture.config_class(
        backbone_config=transformers.RTDetrResNetConfig(**_BACKBONE),
        encoder_in_channels=[16, 24, 32],
        encoder_hidden_dim=32,
        decoder_in_channels=[32, 32, 32],
        initializer_range=0.2,
        **_TRANSFORMER,
        **options,
    )
    return architecture(config)


def rt_detr():
    return _real_time(transformers.RTDetrForObjectDetection)


def rt_detr_v2():
    return _real_time(transformers.RTDetrV2ForObjectDetection)


def d_fine():
    """Its levels have different numbers of points."""
    return _real_time(transformers.DFineForObjectDetection, decoder_n_points=[3, 6, 3])


def deformable_detr():
    backbone = transformers.ResNetConfig(**_BACKBONE)
    config = transformers.DeformableDetrConfig(backbone_config=backbone, **_TRANSFORMER)
    return transformers.DeformableDetrForObjectDetection(config)


# How many deformable attentions each has.
ATTENTIONS = {rt_detr: 2, rt_detr_v2: 2, d_fine: 2, deformable_detr: 3}


def build(make):
    torch.manual_seed(0)
    return Detector(make()).eval(), torch.randn(2, 3, 128, 192)
