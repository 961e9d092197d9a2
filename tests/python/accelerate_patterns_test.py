"""What the rewrite fuses, and the layouts that it must not let show."""

import pytest

torch = pytest.importorskip("torch")

from accelerate_models import Parts, block, image, on_our_kernels, pair  # noqa: E402
from opwright.torch import accelerate, report  # noqa: E402
from torch import nn  # noqa: E402
from torch.nn import functional  # noqa: E402
from torch_models import assert_matches, calls_in, randomised  # noqa: E402

pytestmark = pytest.mark.usefixtures("inference")


def in_place(m, x):
    h = m.conv(x)
    h += x
    return functional.silu(m.norm(h), inplace=True)


def sum_is_kept(m, x):
    total = (m.conv(x) + m.other(x)) / 1.0
    return total * 2, m.norm(functional.dropout(total, 0.5, training=False)), total


def norm_is_kept(m, x):
    y = m.norm(x)
    return functional.silu(y), y


def addend_changes(m, x):
    addend = x.clone()
    total = m.conv(x) + addend
    addend[:, 0] = 7
    return m.norm(total), addend


def addend_changes_in_a_list(m, x):
    addend = x.clone()
    total = m.conv(x) + addend
    torch._foreach_mul_([addend], 2.0)
    return m.norm(total)


def addend_is_a_running_mean(m, x):
    mean = x.mean((0, 2, 3))
    total = m.conv(x) + mean.view(8, 1, 1)
    functional.batch_norm(x * x * 9, mean, torch.ones_like(mean), training=True)
    return m.norm(total)


def sum_changes(m, x):
    total = m.conv(x) + x
    total[:, 0].mul_(3)
    return m.norm(total)


def convolution_is_kept(m, x):
    h = m.conv(x)
    return m.norm(h + x), h


def transposed_convolution(m, x):
    return m.norm(functional.conv_transpose2d(x, m.conv.weight, m.conv.bias, stride=2))


BIAS, NORM = "convolution bias + ", "group norm"
RESIDUAL = f"{BIAS}residual add + {NORM}"
PATTERNS = {
    "alone": (lambda m, x: m.norm(x), NORM),
    "bias": (lambda m, x: functional.silu(m.norm(m.conv(x))), f"{BIAS}{NORM} + SiLU"),
    "residual": (block, f"{BIAS}residual add + {NORM} + SiLU"),
    "per sample": (
        lambda m, x: m.norm(x[:, :, :1, :1] + m.conv(x)),
        f"{BIAS}per-channel add + {NORM}",
    ),
    "per channel": (lambda m, x: m.norm(x + x[0, :, :1, :1]), f"per-channel add + {NORM}"),
    "per pixel": (lambda m, x: m.norm(m.conv(x) + x[:, :1]), NORM),
    "per column": (lambda m, x: m.norm(x + x[0, 0, 0]), NORM),
    "scalar": (lambda m, x: m.norm(m.conv(x) + 1), NORM),
    "scaled add": (lambda m, x: m.norm(torch.add(m.conv(x), x, alpha=2)), NORM),
    "doubled": (lambda m, x: m.norm((h := m.conv(x)) + h), NORM),
    "halved": (lambda m, x: m.norm((m.conv(x) + x) / 2), NORM),
    "unbatched": (lambda m, x: m.norm(m.conv(x[0, :, :1].expand(8, 8, 6))), NORM),
    "in place": (in_place, f"{BIAS}residual add + {NORM} + SiLU"),
    "sum is kept": (sum_is_kept, f"{BIAS}{BIAS}residual add + {NORM}"),
    "norm is kept": (norm_is_kept, NORM),
    "addend changes": (addend_changes, RESIDUAL),
    "addend changes in a list": (addend_changes_in_a_list, RESIDUAL),
    "addend is a running mean": (addend_is_a_running_mean, NORM),
    "sum changes": (sum_changes, NORM),
    "copied": (lambda m, x: m.norm((m.conv(x) + x).clone().view(x.shape) * 1), RESIDUAL),
    "transposed": (transposed_convolution, f"{BIAS}{NORM}"),
    "convolution is kept": (convolution_is_kept, f"residual add + {NORM}"),
}


@pytest.mark.parametrize(("body", "fusion"), PATTERNS.values(), ids=PATTERNS)
def test_patterns(device, body, fusion):
    original, model = pair(body, device)
    x = image(device)
    assert_matches(on_our_kernels(model, x), original(x))
    assert str(report(model).norms["norm"]) == fusion


@torch.library.custom_op("accelerate_tests::strides_of", mutates_args=())
def strides_of(x: torch.Tensor) -> torch.Tensor:
    return x.new_tensor(x.stride())


strides_of.register_fake(lambda x: x.new_empty(x.ndim))


def view_is_written(m, x):
    y = m.conv(m.norm(x))
    y.view(2, -1)[:, :3] = 0
    return y + 1


def copy_is_written(m, x):
    y = m.conv(m.norm(x))
    return y.permute(0, 2, 3, 1).reshape(-1, 8).zero_(), y + 1


def outputs_share_memory(m, x):
    y = m.conv(m.norm(x))
    part = y[:, :2]
    torch._dynamo.graph_break()
    part.zero_()
    return y


@pytest.mark.parametrize(
    "body",
    [
        lambda m, x: block(m, x).view(2, -1) * 2,
        lambda m, x: block(m, x).as_strided((4, 4), (1, 7)),
        lambda m, x: torch.cat([functional.interpolate(block(m, x), scale_factor=2)] * 2, 1),
        lambda m, x: block(m, x).chunk(2, 1),
        lambda m, x: block(m, x).transpose(1, 2) + 1,
        lambda m, x: block(m, x)[1:].clone().as_strided((4, 4), (1, 7), 0),
        lambda m, x: block(m, x).view(torch.int16).view(x.dtype),
        lambda m, x: strides_of(block(m, x)),
        view_is_written,
        copy_is_written,
        outputs_share_memory,
    ],
)
def test_nothing_can_tell_the_layout(device, body):
    dtype = torch.float16 if device == "cuda" else torch.float32
    original, model = (module.to(dtype) for module in pair(body, device))
    x = image(device).to(dtype)
    assert_matches(on_our_kernels(model, x), original(x))
    assert "conv" in report(model).channels_last


@pytest.mark.parametrize("body", [block, lambda m, x: m.norm(x), lambda m, x: m.conv(m.norm(x))])
def test_a_channels_last_input_gives_what_it_gave(device, body):
    original, model = pair(body, device)
    x = image(device).contiguous(memory_format=torch.channels_last)
    assert_matches(on_our_kernels(model, x), original(x))


def test_writes_to_slices_do_not_copy_their_tensors(device):
    def body(m, x):
        y = block(m, x)
        for row in range(1, 5):
            y[:, 2:, row] = y[:, 2:, row - 1] * 0.5
            m.state[0, :, row] = x[1, :, row]
        return y + m.state, m.state

    original, model = pair(body, device)
    x = image(device)
    assert_matches(on_our_kernels(model, x, fused=True), original(x))
    assert not {"aten::slice_scatter", "aten::select_scatter", "aten::copy"} & calls_in(model, x)


def test_random_numbers_fall_where_they_fell(device):
    def body(m, x):
        return functional.dropout(block(m, x)) + torch.rand_like(block(m, x))

    x, results = image(device).half(), []
    for model in pair(body, device):
        torch.manual_seed(1)
        results.append(model.half()(x))
    assert_matches(results[1], results[0])
    assert "conv" in report(model).channels_last


def test_a_negative_base(device):
    """FX prints `(-1) ** i` as `-1 ** i`."""

    def body(m, x):
        return m.norm(x) * (-1) ** torch.arange(6, device=x.device) + (-1) ** x.shape[2]

    original, model = pair(body, device)
    for height in (5, 4, 7):
        x = image(device, height=height)
        assert_matches(on_our_kernels(model, x), original(x))


def test_new_shapes(device):
    def body(m, x):
        h = functional.silu(m.norm(x[:, :, :1, :1] + m.conv(x)))
        return m.other(functional.interpolate(h, (x.shape[2] * 2, 9))).flatten(1)

    original, model = pair(body, device)
    for batch, height in [(2, 5), (3, 7), (4, 9), (1, 1), (0, 3)]:
        x = image(device, batch, height)
        assert_matches(model(x), original(x))
        assert {"opwright::SkipGroupNorm", "aten::upsample_nearest2d"} <= calls_in(model, x)


def test_numbers_that_change_or_come_from_the_data(device):
    def body(m, x):
        rows = x[x[:, 0, 0, 0] > 0].sum(0)
        return functional.interpolate(block(m, x + rows) * x.max().item(), None, m.scale) / m.scale

    original, model = pair(body, device)
    for original.scale in (1.0, 2.0, 3.0):
        model.scale, x = original.scale, image(device, batch=4)
        assert_matches(on_our_kernels(model, x), original(x))
        assert report(model).norms["norm"].add == "residual"


def test_norms_without_weights_and_without_a_module(device):
    original, model = pair(
        lambda m, x: functional.silu(functional.group_norm(x + x * x, 4)), device
    )
    x = image(device)
    assert_matches(on_our_kernels(model, x), original(x))
    assert str(report(model).norms[":group_norm"]) == "residual add + group norm + SiLU"


@pytest.mark.parametrize("autocast", [False, True])
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode, torch.enable_grad])
def test_modes(device, mode, autocast):
    def body(m, x):
        with torch.autocast(device, enabled=False):
            exact = x @ x.mT
        h = functional.linear(in_place(m, x), m.other.weight[:6, :6, 0, 0])
        return functional.interpolate(h, scale_factor=2), exact

    original, model = (module.requires_grad_(False) for module in pair(body, device))
    with mode(), torch.autocast(device, torch.bfloat16, enabled=autocast):
        x = image(device)
        got, want = on_our_kernels(model, x), original(x)
    assert_matches(got[0], want[0], torch.bfloat16 if autocast else None)
    assert_matches(got[1], want[1])
    assert report(model).norms["norm"].silu


def test_float64_is_left_and_reported():
    original, model = (module.double() for module in pair(block))
    x = image().double()
    assert_matches(model(x), original(x))
    assert "left to PyTorch, because its type is torch.float64" in str(report(model))
    assert not report(model).channels_last


def test_the_cpu_converts_no_large_weight_for_few_pixels():
    model = Parts(lambda m, x: m.wide(m.conv(m.norm(x))))
    model.wide = nn.Conv2d(8, 128, 3)
    original, model = pair(model)
    x = image()
    assert_matches(on_our_kernels(model, x), original(x))
    assert report(model).channels_last == {"conv"}


@pytest.mark.parametrize(
    ("options", "is_copy"),
    [
        ({"scale_factor": 2.0}, True),
        ({"scale_factor": 2.1}, False),
        ({"size": (9, 12)}, False),
        ({"scale_factor": 2, "mode": "bilinear"}, False),
    ],
)
def test_upsampling(device, as_on_a_gpu, options, is_copy):
    def body(m, x):
        return m.conv(functional.interpolate(m.norm(x), **options))

    original, model = (module.half() for module in pair(body, device))
    for batch, height in [(2, 5), (1, 1), (3, 4)]:
        x = image(device, batch, height).half()
        assert_matches(on_our_kernels(model, x), original(x))
        assert is_copy != any(name.startswith("aten::upsample") for name in calls_in(model, x))


@pytest.mark.parametrize(
    ("options", "is_transposed"),
    [
        ({"padding": 1}, True),
        ({"padding": 1, "bias": False}, True),
        ({"padding": (1, 0)}, False),
        ({"padding": 1, "groups": 2}, False),
        ({"padding": 1, "padding_mode": "reflect"}, False),
    ],
)
def test_a_large_upsampled_image_is_never_written(device, as_on_a_gpu, options, is_transposed):
    model = Parts(lambda m, x: m.wide(functional.interpolate(m.norm(x), scale_factor=2)))
    model.wide = nn.Conv2d(8, 16, 3, **options)
    original, model = (module.half() for module in pair(model, device))
    for shape in [(2, 8, 65, 67), (1, 8, 1, 3)]:
        x = torch.randn(shape, device=device).half()
        assert_matches(on_our_kernels(model, x), original(x))
        assert ("aten::avg_pool2d" in calls_in(model, x)) == is_transposed


def test_weights_are_converted_together_or_not_at_all(device, as_on_a_gpu):
    original, model = (m.half() for m in pair(nn.Sequential(Parts(block), Parts(block)), device))
    x = image(device).half()
    for memory_format in torch.contiguous_format, torch.channels_last:
        for module in original, model:
            module.to(memory_format=memory_format)[1].conv.weight.data.neg_()
        assert_matches(on_our_kernels(model, x), original(x))
        assert ("aten::cat" in calls_in(model, x)) == (memory_format == torch.contiguous_format)


@pytest.mark.parametrize(
    ("window", "options", "is_product"),
    [
        (1, {}, True),
        (3, {"padding": 1}, True),
        ((3, 2), {"stride": (2, 1), "padding": (0, 2), "bias": False}, True),
        (1, {"stride": 2}, False),
        (3, {"padding": 2, "dilation": 2}, False),
        (3, {"groups": 2}, False),
    ],
)
def test_convolutions_as_products(device, as_on_a_gpu, window, options, is_product):
    model = Parts(lambda m, x: m.conv(m.norm(x)))
    model.conv = nn.Conv2d(8, 128, window, **options)
    model, x = randomised(model).to(device).half(), image(device).half()
    want = model(x)
    assert_matches(on_our_kernels(accelerate(model), x), want)
    assert ("aten::convolution" not in calls_in(model, x)) == is_product
    assert report(model).channels_last == {"conv"}
