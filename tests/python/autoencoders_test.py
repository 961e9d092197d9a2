"""`accelerate` on every autoencoder class in `diffusers`, against its original."""

import copy
import inspect
import warnings

import pytest

torch = pytest.importorskip("torch")
diffusers = pytest.importorskip("diffusers")

from accelerate_models import on_our_kernels  # noqa: E402
from autoencoders import AUTOENCODERS  # noqa: E402
from diffusers.models import autoencoders  # noqa: E402
from opwright.torch import accelerate, report  # noqa: E402
from torch_models import randomised  # noqa: E402

pytestmark = pytest.mark.usefixtures("inference")

BRANCH_ON_DATA = {"AutoencoderKLHunyuanImageRefiner", "AutoencoderKLHunyuanVideo15"}
WITH_CHANNEL_NORMS = {
    *("AutoencoderDC", *BRANCH_ON_DATA),
    *("AutoencoderKLLTX2Video", "AutoencoderKLLTXVideo", "AutoencoderKLQwenImage"),
    *("AutoencoderKLQwenImage21", "AutoencoderKLWan", "AutoencoderVidTok"),
}


def test_no_class_is_left_out():
    assert set(AUTOENCODERS) == {
        name for name, _ in inspect.getmembers(autoencoders, inspect.isclass)
    }


def round_trip(model, x):
    """All the tensors that come out, by the calls that a pipeline makes."""
    torch.manual_seed(1)
    name = type(model).__name__
    if name == "RFD4ProteinaAutoencoder":
        mask = torch.ones_like(x[..., 0], dtype=torch.bool)
        flags = {"is_in_context_conditioning": ~mask, "supports_local_latent": mask}
        output = model(x, x[..., :3], mask, mask.long(), conditioning=flags)
    elif hasattr(model, "encode"):
        latent = model.encode(x)
        while isinstance(latent, dict | tuple):
            latent = latent[0]
        latent = latent if torch.is_tensor(latent) else latent.mode()
        frames = {"num_frames": len(x)} if name == "AutoencoderKLTemporalDecoder" else {}
        output = latent, model.decode(latent, **frames)
    else:
        output = model(x)
    return tuple(filter(torch.is_tensor, torch.utils._pytree.tree_leaves(output)))


@pytest.mark.parametrize("name", AUTOENCODERS)
def test_an_autoencoder(any_device, name):
    device = any_device
    shape, config = AUTOENCODERS[name]
    original = randomised(getattr(autoencoders, name)(**config)).to(device)
    if name == "AutoencoderKLAllegro":
        original.enable_tiling()  # It has no other way.
        original.kernel, original.stride = (24, 16, 16), (16, 8, 8)
    x = torch.randn(shape, device=device)
    want = round_trip(original, x)
    assert want and all(tensor.isfinite().all() for tensor in want)

    has_norms = name in WITH_CHANNEL_NORMS or any(
        isinstance(part, torch.nn.GroupNorm) for part in original.modules()
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("error" if has_norms else "ignore", "opwright leaves")
        model = accelerate(copy.deepcopy(original))
    got = on_our_kernels(round_trip, model, x) if has_norms else round_trip(model, x)
    # Not the strides: for a batch of one, TorchDynamo mistakes some outputs for channels last.
    largest = max(tensor.float().abs().max().item() for tensor in want)
    torch.testing.assert_close(got, want, atol=1e-4 * largest, rtol=0)
    assert not report(model).unfused or not has_norms or name in BRANCH_ON_DATA
    assert not any(norm.left_because for norm in report(model).norms.values())
