"""`accelerate` does not change what a model means, and its report tells what ran."""

import concurrent.futures
import copy
import gc
import inspect
import pickle
import types
import weakref
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")

from accelerate_models import Parts, block, custom_write, image, on_our_kernels, pair  # noqa: E402
from opwright.torch import accelerate, report, restore  # noqa: E402
from opwright.torch._accelerate import backends  # noqa: E402
from torch import nn  # noqa: E402
from torch.nn import functional  # noqa: E402
from torch.utils.flop_counter import FlopCounterMode  # noqa: E402
from torch_models import assert_matches, calls_in, randomised  # noqa: E402

pytestmark = pytest.mark.usefixtures("inference")


def two_blocks():
    return nn.Sequential(Parts(block), Parts(block))


def with_a_break(m, x):
    h = block(m, x)
    return block(m, h) if h.mean() > -100 else h


# Weights.


def test_weights_keep_their_memory_and_strides(device):
    model = Parts(block).to(device).half()
    before = model.state_dict()
    on_our_kernels(accelerate(model), image(device).half())
    places = [
        [(t.data_ptr(), t.stride()) for t in d.values()] for d in (before, model.state_dict())
    ]
    assert places[0] == places[1]


def test_edits_of_weights_take_effect(device):
    original, model = (module.half() for module in pair(block, device))
    x = image(device).half()
    model(x)
    model.load_state_dict(randomised(original).state_dict())
    for module in (original, model):
        module.conv.weight.data.mul_(2)
    assert_matches(on_our_kernels(model, x, fused=True), original(x))
    for module in (original, model):
        module.to(memory_format=torch.channels_last)
    assert_matches(on_our_kernels(model, x, fused=True), original(x))


def test_training_goes_on_with_a_fused_optimizer(device):
    x, models = image(device), [restore(model) for model in pair(block, device)]
    for model in models:
        optimizer = torch.optim.AdamW(model.parameters(), 1e-2, fused=True)
        for step in range(6):
            if model is models[1] and step == 3:
                on_our_kernels(accelerate(model), x)
            optimizer.zero_grad()
            with torch.enable_grad():
                (model(x).view(2, -1) ** 3).sum().backward()
            optimizer.step()
    assert_matches(tuple(models[1].parameters()), tuple(models[0].parameters()))
    assert_matches(on_our_kernels(models[1], x), models[0](x))


@pytest.mark.parametrize("hidden", [False, True])
def test_gradients_reach_an_input(hidden):
    """A hidden one is not among the arguments."""
    leaf, gradients = image().requires_grad_(), []
    for model in pair(lambda m, x: block(m, x + leaf if hidden else x)):
        with torch.enable_grad():
            loss = model.requires_grad_(False)(leaf.detach() if hidden else leaf).square().sum()
        gradients += torch.autograd.grad(loss, leaf)
    assert_matches(gradients[1], gradients[0])
    assert report(model).norms["norm"].left_because == "a gradient is needed"


# Writes and aliases.


def read_then_write(m, h, x):
    total = h + x
    m.state.copy_(x)
    return m.norm(total), m.state[:]


def write_then_read(m, h, x):
    m.state.copy_(x)
    return m.norm(h + x * x), m.state[:]


@pytest.mark.parametrize("body", [read_then_write, write_then_read])
def test_an_input_that_aliases_a_buffer_only_on_the_second_call(device, body):
    original, model = pair(body, device)
    h, x, later = image(device), image(device), image(device)
    want, got = original(h, x), on_our_kernels(model, h, x, fused=True)
    assert got[1].data_ptr() == model.state.data_ptr()
    assert_matches(on_our_kernels(model, got[1], later), original(want[1], later))
    assert "shares its memory" in str(report(model))


def storage_swap(m, x):
    m.state.data = x * 2
    return m.norm(x + m.state)


def grad_mode_switch(m, x):
    torch.set_grad_enabled(True)
    return functional.group_norm(x, 2)


def in_a_branch(m, x):
    return torch.cond(x.sum() > 0, lambda x: m.norm(x), lambda x: m.norm(x * x), (x,))


def idle_dropout_is_a_view(m, x):
    functional.dropout(x, training=False).add_(1)
    return m.norm(x * x)


def weight_write(m, x):
    h = m.conv(x + m.conv.bias[:, None, None])
    m.conv.bias[:2].add_(1)
    return m.norm(h + m.conv.bias[:, None, None])


def batch_statistics(m, x):
    mean, variance = m.state[0, :, 0, 0], m.state[1, :, 0, 0]
    return m.norm(functional.batch_norm(x, mean, variance, training=True) + mean[:, None, None])


@pytest.mark.parametrize(
    "body",
    [
        custom_write,
        storage_swap,
        grad_mode_switch,
        in_a_branch,
        idle_dropout_is_a_view,
        weight_write,
        batch_statistics,
    ],
)
def test_effects_are_kept(device, body):
    original, model = pair(body, device)

    def effects(module, x):
        with torch.no_grad():
            return module(x), x, module.state, torch.tensor(torch.is_grad_enabled())

    for x in image(device), image(device):
        assert_matches(on_our_kernels(effects, model, x.clone()), effects(original, x.clone()))


def test_an_error_at_run_time_does_not_repeat_a_write():
    def body(m, x, index):
        m.state.data.add_(1)
        return functional.group_norm(x, 2).double()[index]

    original, model = pair(body)
    with pytest.raises(IndexError):
        model(image(), torch.tensor([9]))
    assert (model.state - original.state).max() < 1.5


# Copies.


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_copy_stays_accelerated_and_has_its_own_weights(duplicate):
    original, model = pair(block)
    x = image()
    model(x)
    twin = duplicate(model)
    randomised(model)
    assert not report(twin).norms
    assert_matches(on_our_kernels(twin, x, fused=True), original(x))


@pytest.mark.parametrize("duplicate", [copy.copy, nn.Module._replicate_for_data_parallel])
def test_a_shallow_copy_runs_its_own_parts(duplicate):
    x, changed = image(), [duplicate(model) for model in pair(block)]
    for model in changed:
        model._modules = dict(model._modules, conv=nn.Identity())
    assert_matches(on_our_kernels(changed[1], x), changed[0](x))


def test_a_pickle_from_the_first_release():
    model = pickle.loads((Path(__file__).parent / "data/accelerated-0.1.0.pickle").read_bytes())
    original = nn.Sequential(nn.Conv2d(2, 2, 2), nn.Sequential(nn.GroupNorm(1, 2), nn.SiLU()))
    original.load_state_dict(model.state_dict())
    x = torch.randn(1, 2, 4, 4)
    assert_matches(on_our_kernels(model, x), original(x))
    assert_matches(on_our_kernels(model, x, fused=True), original(x))


@pytest.mark.parametrize("body", [block, lambda m, x: m.norm(x) if x.sum() else x])
def test_a_model_that_is_dropped_is_freed(body):
    model = pair(body)[1]
    on_our_kernels(model, image())
    weight = weakref.ref(model.norm.weight)
    del model
    gc.collect()
    assert weight() is None


# What it takes, and undoing it.


def test_twice_is_the_same_as_once_and_restore_leaves_nothing():
    original, model = pair(block)
    x = image()
    assert_matches(on_our_kernels(accelerate(model), x), original(x))
    assert inspect.signature(model.forward) == inspect.signature(original.forward)
    assert [type(part) for part in model.modules()] == [type(part) for part in original.modules()]
    assert b"opwright" not in pickle.dumps(restore(model))
    assert not any(name.startswith("opwright") for name in calls_in(model, x))
    with pytest.raises(ValueError, match="not been accelerated"):
        report(model)


def test_an_object_that_holds_modules():
    original = randomised(Parts(block))
    holder = types.SimpleNamespace(text=nn.Linear(2, 2), stages=[{"vae": copy.deepcopy(original)}])
    attributes, x = set(vars(holder.text)), image()
    assert accelerate(holder) is holder
    assert_matches(on_our_kernels(holder.stages[0]["vae"], x), original(x))
    assert set(vars(holder.text)) == attributes
    assert list(report(holder).norms) == ["stages.0.vae.norm"]
    assert "Left alone, because it has nothing that opwright replaces: text" in str(report(holder))


class NamesANormThatItLacks(nn.Module):
    group_norm = None

    def forward(self, x):
        return functional.relu(x if self.group_norm is None else self.group_norm(x))


def test_a_model_with_nothing_to_gain_is_left_alone():
    model = nn.Sequential(nn.Conv2d(8, 8, 3), NamesANormThatItLacks())
    before = pickle.dumps(vars(model[1])), set(vars(model))
    with pytest.warns(
        UserWarning,
        match="leaves this Sequential alone, because it has nothing that opwright replaces",
    ):
        accelerate(model)
    assert (pickle.dumps(vars(model[1])), set(vars(model))) == before
    assert (
        str(report(model)) == "Left alone, because it has nothing that opwright replaces: the model"
    )


def normalise(x, norm=torch.group_norm):
    return norm(x, 2)


class Helpers:
    @staticmethod
    def apply(x):
        return normalise(x)


class Functional(nn.Module):
    def step(self, x):
        return Helpers.apply(x + x * x)

    @torch.no_grad()
    def forward(self, x):
        return self.step(x)


def test_a_norm_is_found_behind_helpers():
    original, model = pair(nn.Sequential(Functional()))
    x = image()
    assert_matches(on_our_kernels(model, x, fused=True), original(x))


def test_what_holds_no_module_is_refused():
    with pytest.raises(TypeError, match="function"):
        accelerate(block)


# Calls that are not one graph, and the report.


def test_the_report_follows_the_calls():
    model, x = pair(two_blocks())[1], image()
    assert str(report(model)) == "No group norm has run"
    model[1](x)
    assert list(report(model).norms) == ["1.norm"]
    with torch.enable_grad():
        model(x)
    assert "0 of 2" in str(report(model)) and "a gradient is needed" in str(report(model))
    model(x)
    assert str(report(model)).splitlines() == [
        "2 of 2 group norms run on opwright",
        "    2  convolution bias + residual add + group norm + SiLU",
        "4 convolutions run channels last",
    ]
    assert report(model[0]).channels_last == {"conv", "other"}


def test_each_side_of_a_branch_on_data_is_fused():
    original, model = pair(nn.Sequential(Parts(with_a_break), Parts(block)))
    x = image()
    assert_matches(on_our_kernels(model, x), original(x))
    assert not {"aten::group_norm", "opwright::GroupNorm"} & calls_in(model, x)
    assert list(report(model).unfused) == ["", "0"]
    assert "the trace failed" in str(report(model))


def test_a_branch_in_a_loop():
    def body(m, x):
        for _ in range(2):
            x = block(m, x) if x.mean().item() > m.threshold else m.norm(x)
        return x

    original, model = pair(body)
    for shift, original.threshold in [(5, 0), (-5, 0), (5, 10)]:
        model.threshold, x = original.threshold, image() + shift
        assert_matches(on_our_kernels(model, x), original(x))
        assert "aten::group_norm" not in calls_in(model, x)
    assert list(report(model).norms) == ["norm"]


@pytest.mark.parametrize(
    "context",
    [lambda: torch.compiler.set_stance("force_eager"), lambda: FlopCounterMode(display=False)],
)
def test_without_tracing_the_norm_is_still_replaced(context):
    original, model = pair(block)
    x = image()
    with context():
        assert_matches(on_our_kernels(model, x), original(x))
    assert report(model).unfused
    assert_matches(on_our_kernels(model, x, fused=True), original(x))


@pytest.fixture
def low_limit():
    with torch._dynamo.config.patch(recompile_limit=2):
        yield


def test_the_recompile_limit(low_limit):
    original, model = pair(lambda m, x, name: block(m, x) * len(name))
    x = image()
    for name in ("a", "bb", "ccc"):
        assert_matches(on_our_kernels(model, x, name), original(x, name))
    assert "recompile limit" in str(report(model))
    assert_matches(on_our_kernels(model, x, "a", fused=True), original(x, "a"))


@pytest.mark.parametrize("body", [block, with_a_break])
def test_many_instances_do_not_use_up_the_recompile_limit(low_limit, body):
    for number in range(1, 5):
        model, x = accelerate(Parts(body)), image()
        model.norm.eps = 1e-5 * number
        model.other = nn.Conv2d(8, 8, number * 2 - 1, padding=number - 1)
        model(x)
        assert not {"aten::group_norm", "opwright::GroupNorm"} & calls_in(model, x)


@pytest.mark.parametrize("body", [block, with_a_break])
def test_a_refused_input_does_not_slow_later_ones(low_limit, body):
    original, model = pair(body)
    x = image()
    for channels in range(1, 5):
        with pytest.raises(RuntimeError, match="channels") as refusal:
            model(torch.randn(2, channels, 5, 6))
        assert refusal.type is RuntimeError
    assert_matches(on_our_kernels(model, x), original(x))
    assert not {"aten::group_norm", "opwright::GroupNorm"} & calls_in(model, x)


def test_an_input_that_is_refused_after_a_break():
    def body(m, x, y):
        return block(m, y) if block(m, x).mean() > -100 else x

    original, model = pair(body)
    x = image()
    with pytest.raises(RuntimeError, match="channels"):
        model(x, x[:, :3])
    assert_matches(on_our_kernels(model, x, x), original(x, x))
    assert not {"aten::group_norm", "opwright::GroupNorm"} & calls_in(model, x, x)


@pytest.mark.parametrize("x", [torch.ones(2, 6, 3), torch.ones(8), torch.ones(2, 8).half().int()])
def test_a_norm_alone_refuses_what_pytorch_refuses(x):
    errors = []
    for model in pair(nn.GroupNorm(2, 8)):
        with pytest.raises(RuntimeError) as refusal:
            model(x)
        errors.append(str(refusal.value))
    assert errors[0] == errors[1]


def test_a_failed_rewrite_falls_back_and_says_so(monkeypatch):
    monkeypatch.setattr(backends, "apply", lambda *arguments: 1 / 0)
    original, model = pair(block)
    x = image()
    with pytest.warns(UserWarning, match="the rewrite failed"):
        assert_matches(on_our_kernels(model, x), original(x))
    assert "ZeroDivisionError" in str(report(model))


def test_a_pytorch_without_a_private_name_gets_the_original_model(monkeypatch):
    monkeypatch.delattr(torch._dynamo, "run")
    with pytest.warns(UserWarning, match="has no torch._dynamo.run"):
        original, model = pair(block)
    x = image()
    assert torch.equal(model(x), original(x))
    assert "has no torch._dynamo.run" in str(report(model))
    with pytest.warns(UserWarning, match="has no torch._dynamo.run"):
        assert torch.equal(torch.compile(model, backend="opwright")(x), original(x))


def test_threads():
    original, model = pair(block)
    model(image(height=2))  # Without a GPU, PyTorch 2.11 crashes if its first tracing thread ends.
    images = [image() for _ in range(8)]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        results = tuple(pool.map(torch.no_grad()(model), images))
    assert_matches(results, tuple(map(original, images)))
    assert not report(model).norms["norm"].left_because


def test_a_cuda_graph(device):
    if device == "cpu":
        pytest.skip("it needs a GPU")
    original, model = (module.half() for module in pair(block, device))
    x, graph = image(device).half(), torch.cuda.CUDAGraph()
    model(x)
    with torch.cuda.graph(graph):
        y = model(x)
    x.normal_()
    for module in original, model:
        module.conv.weight.data.neg_()
    graph.replay()
    assert_matches(y, original(x))
    assert report(model).norms["norm"].silu


def test_exporters_and_transforms_see_the_original():
    original, model = pair(nn.Sequential(nn.Conv2d(8, 8, 1), nn.GroupNorm(2, 8)))
    x = image()
    model(x)
    conversions = [
        torch.export.export(model, (x,)).module(),
        torch.export.export(model, (x,), strict=True).module(),
        torch.fx.symbolic_trace(model),
    ]
    if hasattr(torch.jit, "trace"):  # PyTorch 2.16 has dropped TorchScript.
        conversions += [torch.jit.trace(model, x), torch.jit.script(model)]
    for converted in conversions:
        assert "opwright" not in str(getattr(converted, "inlined_graph", converted.graph))
        assert_matches(converted(x), original(x))
    assert_matches(torch.func.jvp(model, (x,), (x,)), torch.func.jvp(original, (x,), (x,)))
