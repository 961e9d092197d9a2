"""The spellings of each norm, and of the steps that its kernel takes in."""

import copy
import io

import pytest

torch = pytest.importorskip("torch")

from accelerate_models import Video, on_our_kernels, pair, video  # noqa: E402
from opwright.torch import accelerate, report  # noqa: E402
from torch import nn  # noqa: E402
from torch.nn import functional  # noqa: E402
from torch_models import assert_matches, calls_in, randomised  # noqa: E402

pytestmark = pytest.mark.usefixtures("inference")


def fusions(model):
    return [str(norm) for norm in report(model).norms.values()]


def on_last_axis(norm, x):
    return norm(x.movedim(1, -1)).movedim(-1, 1)


def centred(m, x):
    mean = x.mean(1, keepdim=True)
    variance = (x - mean).pow(2).mean(1, keepdim=True)
    return m.gamma * ((x - mean) / torch.sqrt(variance + 1e-6)) + m.beta


def by_moments(m, x):
    variance, mean = torch.var_mean(x, 1, correction=0, keepdim=True)
    return (x - mean) * (variance + 1e-5).rsqrt()


def widened(m, x):
    h = x.permute(0, 2, 3, 4, 1)
    h = h * torch.rsqrt(h.float().pow(2).mean(-1, keepdim=True) + 1e-6)
    return (h.to(x.dtype) * m.gamma.view(-1)).permute(0, 4, 1, 2, 3)


def mean_square(x, **options):
    return (x * x).mean(**{"dim": 1, "keepdim": True} | options)


NORMS = {
    "normalize": (
        lambda m, x: functional.normalize(x.float()).to(x.dtype) * 8**0.5 * m.gamma + 0.0,
        "L2 norm",
    ),
    "over a length": (lambda m, x: x / x.norm(dim=1, keepdim=True).clamp(min=3.0), "L2 norm"),
    "over a root": (lambda m, x: x / x.square().sum(1, True).sqrt().clamp_min(1), "L2 norm"),
    "over a sum": (lambda m, x: x / (x.square().sum(1, True) + 2).sqrt(), "RMS norm"),
    "RMSNorm": (lambda m, x: on_last_axis(m.rms, x), "RMS norm"),
    "a small RMS": (lambda m, x: on_last_axis(m.rms, x.relu() * 3e-4), "RMS norm"),
    "rsqrt": (lambda m, x: torch.rsqrt(mean_square(x) + 0.1) * x, "RMS norm"),
    "reciprocal": (lambda m, x: x * (1 / (0.1 + mean_square(x)).sqrt()) + 2, "RMS norm"),
    "power": (lambda m, x: x * (x.pow(2).sum(-4, True) / 8 + 0.1) ** -0.5, "RMS norm"),
    "widened": (widened, "RMS norm"),
    "LayerNorm": (lambda m, x: m.layer(x.transpose(1, 4)).transpose(1, 4), "layer norm"),
    "stays permuted": (lambda m, x: m.layer(x.movedim(1, -1).contiguous()), "layer norm"),
    "centred": (centred, "layer norm"),
    "var": (
        lambda m, x: (x - x.mean(1, True)) / (x.var(1, False, True) + 1e-5).sqrt(),
        "layer norm",
    ),
    "var_mean": (by_moments, "layer norm"),
    "InstanceNorm": (lambda m, x: m.instance(x), "instance norm"),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(("norm", "kind"), NORMS.values(), ids=NORMS)
def test_norms(any_device, norm, kind, dtype):
    def body(m, x):
        return functional.silu(norm(m, m.conv(x) + x))

    original, model = (each.to(dtype) for each in pair(Video(body), any_device))
    x = video(any_device).to(dtype)
    assert_matches(on_our_kernels(model, x), original(x))
    (fusion,) = fusions(model)
    assert fusion.endswith(f"{kind} + SiLU")
    assert fusion.startswith("convolution bias + residual add") or norm is NORMS["a small RMS"][0]


@pytest.mark.parametrize(
    "body",
    [
        lambda m, x: x * torch.rsqrt(mean_square(x, dim=2) + 0.1),
        lambda m, x: x * torch.rsqrt(mean_square(x, dim=(1, 2)) + 0.1),
        lambda m, x: (
            x[0, :, 0].mT * torch.rsqrt(mean_square(x[0, :, 0].mT, keepdim=False)[:, None])
        ),
        lambda m, x: x * torch.rsqrt(mean_square(x + 1)),
        lambda m, x: x * torch.sqrt(mean_square(x)),
        lambda m, x: x / (mean_square(x).sqrt() + 0.1),
        lambda m, x: x * torch.rsqrt(x.pow(2).sum(1, True) / 7),
        lambda m, x: x * torch.rsqrt(mean_square(x) + x[:, :1].abs()),
        lambda m, x: x * torch.rsqrt(x.var(1, False, True) + 0.1),
        lambda m, x: x * torch.rsqrt(mean_square(x - x.mean(1, True))),
        lambda m, x: (x - x.mean(1, True)) / x.var(1, keepdim=True).sqrt(),
        lambda m, x: (x - x.mean(2, True)) / x.var(1, False, True).sqrt(),
        lambda m, x: functional.normalize(x, p=1),
        lambda m, x: functional.layer_norm(x, (4, 6)),
        lambda m, x: functional.rms_norm(x, (6,)),
        lambda m, x: functional.instance_norm(x, x.new_zeros(8), x.new_ones(8), None, None, False),
    ],
)
def test_what_only_looks_like_a_norm_of_channels(any_device, body):
    original, model = pair(Video(lambda m, x: body(m, m.conv(m.norm(x)))), any_device)
    x = video(any_device)
    assert_matches(model(x), original(x))
    assert fusions(model) == ["group norm"]


def per_frame(m, x):
    frames = m.norm(x.transpose(1, 2).flatten(0, 1))
    return functional.silu(frames.unflatten(0, (2, 4)).transpose(1, 2))


def gated(m, x):
    y = m.norm(x)
    return y * torch.sigmoid(y)


def modulated(m, x, z):
    return functional.silu(m.norm(x) * (1 + m.scale(z)) + m.shift(z))


def from_two_parts(m, x):
    z = x[:, :2, :2, :2, :3]
    parts = [functional.interpolate(z[:, :, :1], (1, 4, 6)), functional.interpolate(z, (4, 4, 6))]
    return modulated(m, torch.cat([x, x[:, :, :1] * 2], 2), torch.cat(parts, 2))


def upsampled(shape, mode="nearest"):
    return lambda m, x: modulated(
        m,
        x,
        functional.interpolate(x[:, :2, : shape[0], : shape[1], : shape[2]], (4, 4, 6), mode=mode),
    )


def edges(m, x):
    y = m.norm(x).relu()
    return m.valid(torch.cat([y[:, :, :1].repeat(1, 1, 2, 1, 1), y, y[:, :, -1:], y[:, :, -1:]], 2))


def cached(m, x, pad=(1, 1, 2, 2), mode="constant"):
    y = functional.silu(m.norm(x))
    cache = y[:, :, -2:].clone()
    return m.valid(functional.pad(torch.cat([x[:, :, :2] * 2, y], 2), (*pad, 1, 0), mode)), cache


def cached_after(m, x):
    y = m.norm(x)
    joined = torch.cat([y[:, :, :1]] * 2 + [y], 2)
    return m.valid(joined), joined[:, :, -2:].clone()


def part_is_returned(m, x):
    y = m.norm(x)
    return functional.pad(y, (1, 2)), y[:, :, 1:]


def sum_is_needed_first(m, x):
    total = m.conv(x) + x
    return m.norm(total) * total.tanh()


def past_is_its_own(m, x):
    y = m.norm(x)
    return torch.cat([y[:, :, 1:3] * 2, y], 2)


MODULATED = "group norm + scale + shift + SiLU"
STEPS = {
    "ReLU": (lambda m, x: m.norm(x).relu_(), "group norm + ReLU"),
    "leaky": (lambda m, x: functional.leaky_relu(m.instance(x)), "instance norm + leaky ReLU"),
    "slope": (lambda m, x: functional.leaky_relu(m.norm(x), 0.3), "group norm + leaky ReLU"),
    "GELU": (lambda m, x: functional.gelu(m.norm(x)) * 2, "group norm + GELU"),
    "tanh": (lambda m, x: functional.gelu(m.norm(x), approximate="tanh"), "group norm + GELU"),
    "gated": (gated, "group norm + SiLU"),
    "per frame": (per_frame, "group norm + SiLU"),
    "more weights": (lambda m, x: (m.norm(x) + m.beta) * m.gamma * 2 + 1, "group norm"),
    "per sample": (
        lambda m, x: m.norm(x) * x[:, :, :1, :1, :1] + m.beta,
        "group norm + scale + shift",
    ),
    "per pixel": (
        lambda m, x: m.norm(x) * x[0, 0, 0] + x[:, :, :, :1],
        "group norm + scale + shift",
    ),
    "residual": (lambda m, x: (m.norm(x) + x).relu(), "group norm + shift + ReLU"),
    "grows": (lambda m, x: m.norm(x[:1]) * x, "group norm"),
    "mask": (lambda m, x: m.norm(x) * (x > 0), "group norm"),
    "upsampled": (upsampled((1, 2, 3)), MODULATED),
    "upsampled exactly": (upsampled((2, 1, 6), "nearest-exact"), MODULATED),
    "upsampled unevenly": (upsampled((3, 2, 2)), MODULATED),
    "upsampled smoothly": (upsampled((2, 2, 3), "trilinear"), MODULATED),
    "from two parts": (from_two_parts, MODULATED),
    "edges": (edges, "group norm + ReLU + padding"),
    "cached": (cached, "group norm + SiLU + cache + padding"),
    "replicated": (
        lambda m, x: cached(m, x, (1, 0, 0, 2), "replicate"),
        "group norm + SiLU + cache + padding",
    ),
    "reflected": (lambda m, x: cached(m, x, mode="reflect"), "group norm + SiLU + cache"),
    "cropped": (lambda m, x: cached(m, x, (-1, 1, 0, 0)), "group norm + SiLU + cache"),
    "cached after": (cached_after, "group norm + padding"),
    "padded with ones": (lambda m, x: functional.pad(m.norm(x), (1, 1), value=1), "group norm"),
    "joined by channel": (lambda m, x: torch.cat([x, m.norm(x)], 1), "group norm"),
    "part is returned": (part_is_returned, "group norm"),
    "sum is needed first": (sum_is_needed_first, "group norm + scale"),
    "past is its own": (past_is_its_own, "group norm"),
}


@pytest.mark.parametrize(("body", "fusion"), STEPS.values(), ids=STEPS)
def test_steps(any_device, body, fusion):
    original, model = pair(Video(body), any_device)
    x = video(any_device)
    assert_matches(on_our_kernels(model, x), original(x))
    assert fusions(model) == [fusion]


@pytest.mark.parametrize("name", ["upsampled", "upsampled exactly"])
def test_a_modulation_is_never_upsampled(any_device, name):
    model, x = pair(Video(STEPS[name][0]), any_device)[1], video(any_device)
    model(x)
    assert not [call for call in calls_in(model, x) if "upsample" in call]


def causal(m, x, cache=None):
    y = functional.silu(functional.normalize(m.conv(x) + x) * m.gamma)
    frames = y if cache is None else torch.cat([cache, y], 2)
    lacking = 2 - (0 if cache is None else cache.shape[2])
    return m.valid(functional.pad(frames, (1, 1, 1, 1, lacking, 0))), y[:, :, -2:].clone()


@pytest.mark.parametrize("channels", [8, 96])
def test_a_causal_convolution_at_every_shape(any_device, as_on_a_gpu, channels):
    original, model = (each.half() for each in pair(Video(causal, channels), any_device))
    for batch, frames, cached in [(1, 1, 0), (1, 2, 1), (2, 4, 2), (3, 3, 2), (2, 1, 2), (0, 2, 2)]:
        x, cache = (video(any_device, n, batch, channels).half() for n in (frames, cached))
        inputs = (x, cache) if cached else (x,)
        assert_matches(on_our_kernels(model, *inputs), original(*inputs))
        if batch:
            assert ("cache" in fusions(model)[0]) == bool(cached)
            assert ("padding" in fusions(model)[0]) == (channels == 96 or cached == 1)
    assert not report(model).unfused


def test_a_first_frame_takes_one_slice_of_the_weights(any_device):
    original, model = pair(Video(causal), any_device)
    x = video(any_device, frames=1)
    assert_matches(model(x), original(x))
    with torch.autograd.profiler.profile(record_shapes=True) as profile:
        model(x)
    shapes = [e.input_shapes[1] for e in profile.function_events if e.name == "aten::convolution"]
    assert shapes[-1] == [8, 8, 3, 3]


@pytest.mark.parametrize("options", [{"dilation": 2}, {"stride": 2}, {"padding": 1}, {"groups": 2}])
@pytest.mark.parametrize("pad", [(2, 2, 2, 1, 4, 0), (1, 3, 2, 2, 3, 1), (0, 3, 1, 1, 2, 2)])
def test_padding_is_folded_into_any_convolution(any_device, options, pad):
    model = Video(lambda m, x: m.valid(functional.pad(m.norm(x).tanh(), pad)))
    model.valid = nn.Conv3d(8, 8, 3, **options)
    original, model = pair(model, any_device)
    x = video(any_device, frames=1)
    assert_matches(on_our_kernels(model, x), original(x))


def test_casts_around_upsampling_are_dropped(any_device, as_on_a_gpu):
    def body(m, x):
        y = m.norm(x)[:, :, 0].tanh()
        y = functional.interpolate(y.float(), None, (2.0, 2.0), "nearest-exact").type_as(x)
        return functional.conv2d(y, m.conv.weight[:, :, 0], padding=1)

    original, model = (each.half() for each in pair(Video(body), any_device))
    x = video(any_device).half()
    assert_matches(model(x), original(x))
    assert not [call for call in calls_in(model, x) if "upsample" in call]


def test_running_statistics_are_still_written(any_device):
    model = Video(lambda m, x: m.instance(m.conv(m.norm(x))))
    model.instance = nn.InstanceNorm3d(8, track_running_stats=True)
    original, model = (each.train() for each in pair(model, any_device))
    x = video(any_device)
    assert_matches(model(x), original(x))
    assert_matches(model.instance.running_var, original.instance.running_var)


@pytest.mark.parametrize("name", ["normalize", "RMSNorm", "LayerNorm", "InstanceNorm"])
def test_autocast(any_device, name):
    body = NORMS[name][0]
    original, model = pair(Video(lambda m, x: m.valid(body(m, m.conv(x)).relu())), any_device)
    x = video(any_device)
    with torch.autocast(any_device, torch.bfloat16):
        assert_matches(on_our_kernels(model, x), original(x))


def test_a_norm_counts_only_beside_a_convolution():
    with pytest.warns(match="has nothing that opwright replaces"):
        accelerate(nn.Sequential(nn.Linear(4, 4), nn.LayerNorm(4)))
    original, model = pair(nn.Sequential(nn.Conv1d(4, 4, 1), nn.InstanceNorm1d(4), nn.ReLU()))
    x = torch.randn(2, 4, 9)
    assert_matches(on_our_kernels(model, x), original(x))
    assert str(report(model).norms["1"]) == "convolution bias + instance norm + ReLU"


@pytest.mark.parametrize(
    "body", [causal, edges, lambda m, x: m.valid(centred(m, x)), lambda m, x: m.instance(x).relu()]
)
def test_exported_programs(body):
    original, x = randomised(Video(body)), video("cpu")
    file = io.BytesIO()
    torch.export.save(accelerate(torch.export.export(copy.deepcopy(original), (x,))), file)
    assert_matches(on_our_kernels(torch.export.load(file).module(), x), original(x))


def test_before_inductor():
    original, x = randomised(Video(causal)), video("cpu")
    compiled = torch.compile(copy.deepcopy(original), backend="opwright_inductor")
    assert_matches(on_our_kernels(compiled, x, x[:, :, :2]), original(x, x[:, :, :2]))
