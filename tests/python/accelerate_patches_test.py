"""What others do to a model, before or after `accelerate`, has its usual effect."""

import copy
import functools

import pytest

torch = pytest.importorskip("torch")

from accelerate_models import Parts, block, image, on_our_kernels, pair  # noqa: E402
from opwright.torch import accelerate, report  # noqa: E402
from torch import nn  # noqa: E402
from torch.nn.utils import parametrizations, prune  # noqa: E402
from torch_models import assert_matches, calls_in, randomised  # noqa: E402

pytestmark = pytest.mark.usefixtures("inference")


def bound(module, inputs, output):
    return output.tanh()


def subclass(module):
    class Bounded(type(module)):
        def forward(self, x):
            return super().forward(x).tanh()

    module.__class__ = Bounded


def wrap_forward(module):
    module.forward = functools.partial(lambda inner, x: inner(x).tanh(), module.forward)


def lora(model, folder):
    peft = pytest.importorskip("peft")
    config = peft.LoraConfig(r=2, target_modules=["conv"], init_lora_weights=False)
    peft.inject_adapter_in_model(config, model)


def offload_to_cpu(model, folder):
    pytest.importorskip("accelerate").cpu_offload(model, model[0].state.device)


def offload_to_disk(model, folder):
    pytest.importorskip("accelerate").disk_offload(model, folder, model[0].state.device)


def offload_in_groups(model, folder):
    hooks = pytest.importorskip("diffusers.hooks")
    hooks.apply_group_offloading(model, model[0].state.device, offload_type="leaf_level")


def through_safetensors(model, folder):
    files = pytest.importorskip("safetensors.torch")
    files.save_file(randomised(model).state_dict(), folder / "weights")
    device = str(model[0].state.device)
    model.load_state_dict(files.load_file(folder / "weights", device), assign=True)


PATCHES = {
    "hook on a convolution": lambda m, _: m[0].conv.register_forward_hook(bound),
    "hook on a norm": lambda m, _: m[0].norm.register_forward_hook(bound),
    "hook on the model": lambda m, _: m.register_forward_pre_hook(lambda _, args: args[0] * 2),
    "class of a convolution": lambda m, _: subclass(m[0].conv),
    "class of a norm": lambda m, _: subclass(m[0].norm),
    "class of the model": lambda m, _: subclass(m),
    "forward of a norm": lambda m, _: wrap_forward(m[0].norm),
    "forward of the model": lambda m, _: wrap_forward(m),
    "attribute": lambda m, _: setattr(m[0].conv, "padding_mode", "circular"),
    "new norm": lambda m, _: setattr(m[0], "norm", nn.GroupNorm(4, 8, affine=False)),
    "pruning": lambda m, _: prune.l1_unstructured(m[0].conv, "weight", 0.5),
    "parametrization": lambda m, _: parametrizations.weight_norm(m[0].conv),
    "LoRA": lora,
    "offloading to the CPU": offload_to_cpu,
    "offloading to disk": offload_to_disk,
    "offloading in groups": offload_in_groups,
    "safetensors": through_safetensors,
}


@pytest.mark.parametrize("patch", PATCHES.values(), ids=PATCHES)
@pytest.mark.parametrize("when", ["before", "after"])
def test_patches(device, tmp_path_factory, patch, when):
    original = randomised(nn.Sequential(Parts(block))).to(device)
    model, x = copy.deepcopy(original), image(device)
    if when == "after":
        accelerate(model)(x)
    for module in original, model:
        torch.manual_seed(1)
        patch(module, tmp_path_factory.mktemp("weights"))
    if when == "before":
        accelerate(model)
    assert_matches(on_our_kernels(model, x), original(x))
    assert "aten::group_norm" not in calls_in(model, x)


@pytest.mark.parametrize(
    ("kind", "name"),
    [(Parts, "forward"), (nn.Conv2d, "_conv_forward"), (nn.GroupNorm, "forward")],
)
def test_a_class_that_is_patched_later(monkeypatch, kind, name):
    original, model = pair(block)
    x, method = image(), getattr(kind, name)
    model(x)
    monkeypatch.setattr(kind, name, lambda *arguments: method(*arguments).tanh())
    assert_matches(on_our_kernels(model, x), original(x))
    monkeypatch.undo()
    assert_matches(on_our_kernels(model, x, fused=True), original(x))


def test_a_hook_sees_what_it_should_and_costs_only_its_own_block():
    original, model = pair(nn.Sequential(Parts(block), Parts(block)))
    seen, x = [], image()
    for module in original, model:
        module(x)
        with module[0].conv.register_forward_hook(lambda _, inputs, output: seen.append(output)):
            module(x)
    assert_matches(seen[1], seen[0])
    assert [norm.silu for _, norm in sorted(report(model).norms.items())] == [False, True]
    assert "Not fused as a whole, because a hook is on a Conv2d: the model, 0" in str(report(model))
    model(x)
    assert not report(model).unfused


def test_a_global_hook():
    original, model = pair(block)
    x = image()
    model(x)
    with nn.modules.module.register_module_forward_hook(bound):
        assert_matches(on_our_kernels(model, x), original(x))


def test_fully_sharded(device):
    from torch.distributed.fsdp import fully_shard
    from torch.testing._internal.distributed.fake_pg import FakeStore

    original, model = pair(nn.Sequential(Parts(block), Parts(block)), device)
    torch.distributed.init_process_group("fake", rank=0, world_size=1, store=FakeStore())
    try:
        mesh = torch.distributed.init_device_mesh(device, (1,))
        for module in (model[0], model):
            fully_shard(module, mesh=mesh)
        for x in image(device), image(device):
            assert_matches(on_our_kernels(model, x), original(x))
    finally:
        torch.distributed.destroy_process_group()
