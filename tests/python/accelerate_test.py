"""`accelerate` on small models, each made to show one pattern or one way to go wrong."""

import copy
import gc
import inspect
import operator
import pickle
import random
import weakref

import pytest

torch = pytest.importorskip("torch")

from opwright.torch import accelerate, report  # noqa: E402
from opwright.torch._accelerate import forwards  # noqa: E402
from torch import nn  # noqa: E402
from torch.nn import functional  # noqa: E402
from torch_models import assert_matches, calls_in, randomised  # noqa: E402


@pytest.fixture(autouse=True)
def failed_traces_are_errors(monkeypatch):
    """Else the fallback would give the right result, and hide them."""
    monkeypatch.setitem(forwards._DYNAMO_CONFIG, "suppress_errors", False)


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


class Parts(nn.Module):
    def __init__(self, body):
        super().__init__()
        self.body = body
        self.conv, self.other = nn.Conv2d(8, 8, 3, padding=1), nn.Conv2d(8, 8, 1)
        self.norm = nn.GroupNorm(2, 8)

    def forward(self, x):
        return self.body(self, x)


def block(m, x):
    return m.other(functional.silu(m.norm(m.conv(x) + x)))


def pair(body, device="cpu"):
    original = randomised(Parts(body)).to(device)
    return original, accelerate(copy.deepcopy(original))


def image(device="cpu", batch=2, height=5):
    return torch.randn(batch, 8, height, 6, device=device)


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


BIAS, NORM = "convolution bias + ", "group norm"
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
    "addend changes": (addend_changes, NORM),
    "addend changes in a list": (addend_changes_in_a_list, NORM),
    "addend is a running mean": (addend_is_a_running_mean, NORM),
    "sum changes": (sum_changes, NORM),
    "convolution is kept": (convolution_is_kept, f"residual add + {NORM}"),
}


@pytest.mark.parametrize(("body", "fusion"), PATTERNS.values(), ids=PATTERNS)
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_patterns(device, body, fusion, mode):
    original, model = pair(body, device)
    with mode():
        x = image(device)
        assert_matches(model(x), original(x))
        assert "aten::group_norm" not in calls_in(model, x)
    assert str(report(model).norms["norm"]) == fusion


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
        view_is_written,
        copy_is_written,
        outputs_share_memory,
    ],
)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_nothing_can_tell_the_layout(device, body, dtype):
    original, model = (module.to(dtype) for module in pair(body, device))
    x = image(device).to(dtype)
    assert_matches(model(x), original(x))
    if (device, dtype) != ("cuda", torch.float32):
        assert "conv" in report(model).channels_last


@pytest.mark.parametrize("body", [block, lambda m, x: m.norm(x), lambda m, x: m.conv(m.norm(x))])
def test_a_channels_last_input_gives_what_it_gave(device, body):
    original, model = pair(body, device)
    x = image(device).contiguous(memory_format=torch.channels_last)
    assert_matches(model(x), original(x))


STEPS = [
    *[lambda m, a, b: m.conv(a), lambda m, a, b: m.norm(a), lambda m, a, b: a + b] * 3,
    lambda m, a, b: m.other(a),
    lambda m, a, b: a + b.mean((2, 3), keepdim=True),
    lambda m, a, b: functional.silu(a),
    lambda m, a, b: functional.silu(a, inplace=True),
    lambda m, a, b: a.add_(b * 0.5),
    lambda m, a, b: operator.iadd(a, m.conv(b)),
    lambda m, a, b: a[:, 1].neg_().unsqueeze(1) + b,
    lambda m, a, b: a / 1.0,
    lambda m, a, b: functional.dropout(a, training=False),
    lambda m, a, b: a.contiguous(),
    lambda m, a, b: a.view(2, -1).view(a.shape),
    lambda m, a, b: a.permute(0, 2, 3, 1).reshape(-1, 8).relu_().sum() * 0.01 + b,
]


@pytest.mark.parametrize("seed", range(30))
def test_random_programs(seed):
    choose = random.Random(seed)
    program = [
        (
            choose.choice(STEPS),
            choose.choice([-1, -1, choose.randrange(count)]),
            choose.randrange(count),
        )
        for count in range(2, 14)
    ]
    kept = choose.randrange(14)

    def body(m, x):
        values = [x, m.norm(x)]
        for step, a, b in program:
            values.append(step(m, values[a], values[b]))
        return values[-1], values[kept], x

    torch.manual_seed(seed)
    original, model = pair(body)
    x = image()
    assert_matches(model(x.clone()), original(x.clone()))


def test_new_shapes(device):
    original, model = pair(PATTERNS["per sample"][0], device)
    for batch, height in [(2, 5), (3, 7), (4, 9), (1, 1), (0, 3)]:
        x = image(device, batch, height)
        assert_matches(model(x), original(x))
        assert "opwright::SkipGroupNorm" in calls_in(model, x)


def test_norms_without_weights_and_without_a_module(device):
    original, model = pair(
        lambda m, x: functional.silu(functional.group_norm(x + x * x, 4)), device
    )
    x = image(device)
    assert_matches(model(x), original(x))
    assert "1  residual add + group norm + SiLU" in str(report(model))


def test_branches_on_data_and_on_attributes():
    def body(m, x):
        for _ in range(2):
            x = block(m, x) if x.mean().item() > m.threshold else m.norm(x)
        return x

    original, model = pair(body)
    for shift, original.threshold in [(5, 0), (-5, 0), (5, 10)]:
        model.threshold, x = original.threshold, image() + shift
        assert_matches(model(x), original(x))
        assert "aten::group_norm" not in calls_in(model, x)


def test_without_tracing_the_norm_is_still_replaced():
    original, model = pair(block)
    x = image()
    with torch.compiler.set_stance("force_eager"):
        assert_matches(model(x), original(x))
        assert "opwright::GroupNorm" in calls_in(model, x)


def test_a_hook_that_is_added_later_sees_what_it_should():
    seen, x = [], image()
    for model in pair(block):
        model(x)
        model.conv.register_forward_hook(lambda module, inputs, output: seen.append(output))
        model(x)
    assert_matches(seen[1], seen[0])


def test_gradients_are_pytorchs(device):
    x, gradients = image(device), []
    for model in pair(lambda m, x: block(m, x).view(2, -1), device):
        model(x)
        with torch.enable_grad():
            model(x).square().sum().backward()
            weights = [parameter.grad for parameter in model.parameters()]
            leaf = x.clone().requires_grad_()
            model.requires_grad_(False)(leaf).sum().backward()
        gradients.append([*weights, leaf.grad])
    torch.testing.assert_close(gradients[1], gradients[0], atol=1e-3, rtol=1e-3)


def test_the_state_dict_is_kept_and_stays_live():
    original, model = pair(block)
    x = image()
    model(x)
    torch.testing.assert_close(model.state_dict(), original.state_dict(), atol=0, rtol=0)
    model.load_state_dict(randomised(original).state_dict())
    for module in (original, model):
        module.conv.weight.data.mul_(2)
    assert_matches(model(x), original(x))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_copy_has_its_own_weights(duplicate):
    original, model = pair(block)
    x = image()
    model(x)
    twin = duplicate(model)
    randomised(model)
    assert_matches(twin(x), original(x))
    assert "opwright::SkipGroupNorm" in calls_in(twin, x)


def test_a_model_that_is_dropped_is_freed():
    model = pair(block)[1]
    model(image())
    weight = weakref.ref(model.conv.weight)
    del model
    gc.collect()
    assert weight() is None


def test_a_compiled_model_can_be_accelerated():
    original, x = randomised(Parts(block)), image()
    compiled = torch.compile(copy.deepcopy(original), backend="aot_eager")
    compiled(x)
    assert_matches(accelerate(compiled)(x), original(x))
    assert "opwright::SkipGroupNorm" in calls_in(compiled, x)


def test_twice_is_the_same_as_once():
    original, model = pair(lambda m, x: m.conv(m.norm(x)))
    x = image()
    assert_matches(accelerate(model)(x), original(x))
    assert_matches(model.conv(x), original.conv(x))
    assert inspect.signature(model.forward) == inspect.signature(original.forward)


def test_float64_is_left_and_reported():
    original, model = (module.double() for module in pair(block))
    x = image().double()
    assert_matches(model(x), original(x))
    assert "left to PyTorch, because its type is torch.float64" in str(report(model))


def test_autocast(device):
    original, model = pair(block, device)
    x = image(device)
    with torch.autocast(device, torch.bfloat16):
        assert_matches(model(x), original(x))
        assert "aten::group_norm" not in calls_in(model, x)


def test_a_wrong_input_is_an_error_as_before():
    with pytest.raises(RuntimeError, match="channels"):
        pair(block)[1](torch.randn(2, 3, 5, 6))


@pytest.mark.parametrize("dynamic", [False, True])
def test_under_torch_compile(device, dynamic):
    original, model = (module.half() for module in pair(sum_is_kept, device))
    compiled, x = torch.compile(model, fullgraph=True, dynamic=dynamic), image(device).half()
    assert_matches(compiled(x), original(x))
    assert "opwright::SkipGroupNorm" in calls_in(compiled, x)
    assert report(compiled).norms["norm"].biases == 2


def test_exporters_see_the_original():
    original, model = pair(block)
    x = image()
    program = torch.export.export(model, (x,))
    assert "opwright" not in str(program.graph)
    assert_matches(program.module()(x), original(x))


def test_what_is_not_a_module_or_not_accelerated_is_refused():
    with pytest.raises(TypeError, match="function"):
        accelerate(block)
    with pytest.raises(ValueError, match="not been accelerated"):
        report(Parts(block))
