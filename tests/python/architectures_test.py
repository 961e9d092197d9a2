"""`accelerate` on other people's architectures, at small sizes."""

import copy

import pytest

torch = pytest.importorskip("torch")

from opwright.torch import accelerate, report  # noqa: E402
from torch_models import assert_matches, calls_in, randomised  # noqa: E402

pytestmark = pytest.mark.usefixtures("inference")


def check(original, run, device):
    """Returns the report, having compared with the original in float32."""
    dtype = torch.float16 if device == "cuda" else torch.float32
    model = accelerate(copy.deepcopy(original.to(device, dtype).eval()))
    got, plain = run(model, dtype), run(original, dtype)
    assert (got.dtype, got.stride()) == (plain.dtype, plain.stride())
    exact = run(original.float(), torch.float32)
    assert (got - exact).abs().max() <= 2 * (plain - exact).abs().max() + 1e-4 * exact.abs().max()
    assert "aten::group_norm" not in calls_in(run, model, dtype)
    return report(model)


def count(changes, **wanted):
    return sum(wanted.items() <= vars(norm).items() for norm in changes.norms.values())


def test_a_vae_decodes(device):
    diffusers = pytest.importorskip("diffusers")
    vae = diffusers.AutoencoderKL(
        down_block_types=["DownEncoderBlock2D"] * 2,
        up_block_types=["UpDecoderBlock2D"] * 2,
        block_out_channels=[32, 64],
    )
    latents = torch.randn(2, 4, 8, 12, device=device).half()
    changes = check(randomised(vae), lambda m, dtype: m.decode(latents.to(dtype)).sample, device)
    # The decoder has six residual blocks and a last norm. All but its attention's have a SiLU.
    assert count(changes, silu=True) == 13
    assert count(changes, add="residual") == 5
    convolutions = [m for m in vae.decoder.modules() if isinstance(m, torch.nn.Conv2d)]
    assert len(changes.channels_last) == len(convolutions)


def test_a_unet_denoises(device):
    diffusers = pytest.importorskip("diffusers")
    unet = diffusers.UNet2DConditionModel(
        down_block_types=["CrossAttnDownBlock2D", "DownBlock2D"],
        up_block_types=["UpBlock2D", "CrossAttnUpBlock2D"],
        block_out_channels=[32, 64],
        layers_per_block=1,
        cross_attention_dim=16,
    )
    latents, text = torch.randn(2, 4, 8, 8, device=device), torch.randn(2, 7, 16, device=device)
    latents, text = latents.half(), text.half()
    run = lambda m, dtype: m(latents.to(dtype), 500, text.to(dtype)).sample  # noqa: E731
    changes = check(randomised(unet), run, device)
    assert count(changes, add="per-channel", biases=1, silu=True) == 8  # One for each block.


@pytest.mark.parametrize("offloaded", [False, True])
def test_a_pipeline(device, offloaded):
    diffusers = pytest.importorskip("diffusers")
    unet = diffusers.UNet2DModel(
        sample_size=8,
        down_block_types=["DownBlock2D"],
        up_block_types=["UpBlock2D"],
        block_out_channels=[32],
        layers_per_block=1,
    )
    original = diffusers.DDIMPipeline(randomised(unet), diffusers.DDIMScheduler()).to(device)
    original.set_progress_bar_config(disable=True)
    pipeline = accelerate(copy.deepcopy(original))
    if offloaded:
        pytest.importorskip("accelerate").cpu_offload_with_hook(pipeline.unet, device)

    def generate(source):
        options = {"num_inference_steps": 3, "output_type": "np"}
        return torch.from_numpy(source(generator=torch.Generator().manual_seed(0), **options)[0])

    torch.testing.assert_close(generate(pipeline), generate(original), atol=1e-3, rtol=0)
    assert "aten::group_norm" not in calls_in(generate, pipeline)
    changes = report(pipeline)
    assert changes.norms["unet.mid_block.resnets.0.norm2"].add == "per-channel"
    assert list(changes.unfused) == ["unet"] * offloaded


@pytest.mark.parametrize("norm", [None, lambda channels: torch.nn.GroupNorm(4, channels)])
def test_a_detector_is_traced_only_where_it_gains(device, norm):
    """TorchDynamo would take minutes over the rest, which branches on data throughout."""
    models = pytest.importorskip("torchvision.models")
    backbone = models.resnet.ResNet(models.resnet.BasicBlock, [1, 1, 1, 1], norm_layer=norm)
    backbone = torch.nn.Sequential(*list(backbone.children())[:5])
    backbone.out_channels = 64
    original = models.detection.MaskRCNN(
        backbone,
        num_classes=3,
        min_size=32,
        max_size=32,
        rpn_anchor_generator=models.detection.rpn.AnchorGenerator(((16,),), ((1.0,),)),
        rpn_post_nms_top_n_test=1,
    )
    original, images = randomised(original).to(device), [torch.rand(3, 32, 32, device=device)]
    model = accelerate(copy.deepcopy(original))
    torch.testing.assert_close(model(images), original(images), atol=1e-3, rtol=1e-3)
    model(images)  # The pools have kept their scales, so they may be traced once more.
    assert not {"aten::group_norm", "torchvision::roi_align"} & set(calls_in(model, images))
    assert count(report(model), left_because=None) == (3 if norm else 0)
    pools = ["roi_heads.box_roi_pool", "roi_heads.mask_roi_pool"]
    assert report(model).detection == dict.fromkeys(pools, "ROIAlign")
    assert list(report(model).unfused) == ["", "roi_heads"]


@pytest.mark.parametrize("weights", ["seeded", "pretrained"])
def test_wav2vec2_hears_the_same(device, weights):
    transformers = pytest.importorskip("transformers")
    architecture = transformers.Wav2Vec2ForCTC
    if weights == "seeded":
        model = randomised(architecture(transformers.Wav2Vec2Config(num_hidden_layers=1)))
    else:
        try:
            model = architecture.from_pretrained("facebook/wav2vec2-base-960h")
        except OSError as error:
            pytest.skip(f"the model cannot be downloaded: {error}")
    sound = torch.randn(1, 16000, device=device).half()
    changes = check(model, lambda m, dtype: m(sound.to(dtype)).logits, device)
    assert list(changes.norms) == [
        "wav2vec2.feature_extractor.conv_layers.0.layer_norm",
        "wav2vec2.feature_projection.layer_norm",
    ]


def test_a_message_passing_network(device):
    try:
        import torch_geometric as geometric
    except (ImportError, AttributeError) as error:  # Its 2.8 needs what PyTorch 2.16 has dropped.
        pytest.skip(f"PyTorch Geometric cannot be imported: {error}")
    norm = torch.nn.GroupNorm(4, 32)
    original = geometric.nn.GraphSAGE(16, 32, num_layers=3, norm=norm, act="silu")
    model = accelerate(copy.deepcopy(randomised(original).to(device)))
    for nodes in (50, 70):
        x = torch.randn(nodes, 16, device=device)
        edges = torch.randint(nodes, (2, 6 * nodes), device=device)
        assert_matches(model(x, edges), original(x, edges))
        assert "aten::group_norm" not in calls_in(model, x, edges)
    assert count(report(model), silu=True, add="residual") == 2
