"""Seeded random modules against their originals.

They have views, writes in place, state, aliased inputs, hooks, graph breaks and autocast. Set
OPWRIGHT_SEEDS to a number to try more of them.
"""

import copy
import operator
import os
import random

import pytest

torch = pytest.importorskip("torch")

from accelerate_models import Parts, image, on_our_kernels  # noqa: E402
from opwright.torch import accelerate, report  # noqa: E402
from torch import nn  # noqa: E402
from torch.nn import functional  # noqa: E402
from torch_models import assert_matches, randomised  # noqa: E402

pytestmark = pytest.mark.usefixtures("inference")


def write_to_a_slice(m, a, b):
    a[:, 2:5, 1:] = b[:, :3, :-1] * 0.5
    return a


def write_to_a_row(m, a, b):
    a[1, :, 2] = a[0, :, 1]
    a[:, 1:3, :, 0] += 1
    return b


def branch_on_data(m, a, b):
    return a + b if a.isfinite().all() else a


# Each takes two values of the image's shape, and gives a third.
COMPUTATIONS = [
    *[lambda m, a, b: m.conv(a), lambda m, a, b: m.norm(a), lambda m, a, b: a + b] * 3,
    lambda m, a, b: functional.silu(m.norm(m.conv(a) + b)),
    lambda m, a, b: m.other(a),
    lambda m, a, b: a + b.mean((2, 3), keepdim=True),
    lambda m, a, b: functional.silu(a),
    lambda m, a, b: functional.group_norm(a.flatten(2), 4).view(a.shape),
    lambda m, a, b: functional.avg_pool2d(functional.interpolate(a, scale_factor=2), 2),
    lambda m, a, b: torch.cat([a[:, :3], b[:, 3:]], 1),
    lambda m, a, b: a / 1.0,
    lambda m, a, b: a.clone(),
]
VIEWS = [
    lambda m, a, b: a[:],
    lambda m, a, b: a.detach(),
    lambda m, a, b: m.state,
    lambda m, a, b: functional.dropout(a, training=False),
    lambda m, a, b: a.contiguous(),
    lambda m, a, b: a.view(2, -1).view(a.shape),
    lambda m, a, b: a.transpose(1, 3).unsqueeze(0)[0].transpose(1, 3),
]
WRITES = [
    write_to_a_slice,
    write_to_a_row,
    lambda m, a, b: functional.silu(a, inplace=True),
    lambda m, a, b: a.add_(b * 0.5),
    lambda m, a, b: operator.iadd(a, m.conv(b)),
    lambda m, a, b: m.state.copy_(a * 0.5),
    lambda m, a, b: torch.mul(a.clone(), 0.5, out=torch.empty_like(a)),
    lambda m, a, b: a[:, 1].neg_().unsqueeze(1) + b,
    lambda m, a, b: a.chunk(2, 1)[1].mul_(0.5).repeat(1, 2, 1, 1),
    lambda m, a, b: a.permute(0, 2, 3, 1).reshape(-1, 8).relu_().mean() + b,
]
HOOKS = [
    lambda module: module.register_forward_hook(lambda _, inputs, output: output.mul_(0.5)),
    lambda module: module.register_forward_pre_hook(lambda _, inputs: (-inputs[0], *inputs[1:])),
]


def random_block(choose, may_break):
    steps = COMPUTATIONS + VIEWS + WRITES + [branch_on_data] * 3 * may_break
    program = [
        (choose.choice(steps), choose.choice([-1, -1, choose.randrange(n)]), choose.randrange(n))
        for n in range(3, 11)
    ]
    kept = choose.randrange(11)

    def body(m, x, y):
        values = [x, y, m.norm(x + y * y)]
        for step, a, b in program:
            values.append(step(m, values[a], values[b]))
        return values[-1], values[kept]

    return Parts(body)


class Chain(nn.ModuleList):
    def forward(self, x, y):
        for part in self:
            x, y = part(x, y)
        return x, y


def observe(model, x, y, aliasing):
    """All that a call leaves behind, and which of those tensors share memory."""
    x = x.clone()
    y = {"none": y.clone(), "same": x, "view": x[:], "state": model[0].state}[aliasing]
    tensors = (*model(x, y), x, y, *model.buffers())
    places = [tensor.untyped_storage().data_ptr() for tensor in tensors]
    return tensors, [places.index(place) for place in places]


@pytest.mark.parametrize("seed", range(int(os.environ.get("OPWRIGHT_SEEDS", 40))))
def test_random_modules(device, seed):
    choose = random.Random(seed)
    torch.manual_seed(seed)
    may_break, has_hook, autocast = (choose.random() < 0.25 for _ in range(3))
    original = randomised(Chain(random_block(choose, may_break) for _ in range(2))).to(device)
    model = accelerate(copy.deepcopy(original))
    for aliasing in ("none", choose.choice(["same", "view", "state"])):
        x, y = image(device), image(device)
        with torch.autocast(device, torch.float16, enabled=autocast):
            got, got_sharing = on_our_kernels(observe, model, x, y, aliasing)
            want, want_sharing = observe(original, x, y, aliasing)
        assert_matches(got, want, torch.bfloat16 if autocast else None)
        assert got_sharing == want_sharing
        assert not any(norm.left_because for norm in report(model).norms.values())
        if has_hook:
            hook, name = choose.choice(HOOKS), choose.choice(["0.conv", "0.norm", "1.norm"])
            for module in original, model:
                hook(module.get_submodule(name))
