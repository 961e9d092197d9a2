"""Seeded random chains of the steps around a norm, with other readers and changing shapes.

Set OPWRIGHT_SEEDS to a number to try more of them.
"""

import os
import random

import pytest

torch = pytest.importorskip("torch")

from accelerate_models import Video, pair, video  # noqa: E402
from opwright.torch import report  # noqa: E402
from torch.nn import functional  # noqa: E402

pytestmark = pytest.mark.usefixtures("inference")


def coarse(m, y, other):
    z = functional.interpolate(other[:, :2, :, :2, :3], scale_factor=(1.0, 2.0, 2.0))
    return y * m.scale(z) + m.shift(z)


def edges(m, y, other):
    return torch.cat([y[:, :, :1], y[:, :, :1], y, y[:, :, -1:].repeat(1, 1, 2, 1, 1)], 2)


# A step takes the last value and an earlier one. These keep the shape.
SUMS = [lambda m, y, o: m.conv(y), lambda m, y, o: y + o, lambda m, y, o: m.conv(o) + y]
NORMS = [
    lambda m, y, o: m.norm(y),
    lambda m, y, o: m.instance(y),
    lambda m, y, o: functional.normalize(y.float()).to(y.dtype),
    lambda m, y, o: m.layer(y.movedim(1, -1)).movedim(-1, 1),
    lambda m, y, o: y * torch.rsqrt(y.pow(2).mean(1, True) + 0.1),
]
ARITHMETIC = [
    lambda m, y, o: y * m.gamma,
    lambda m, y, o: 0.5 * y + m.beta,
    lambda m, y, o: y * o.tanh(),
    lambda m, y, o: y + o,
    lambda m, y, o: y * o.mean((2, 3), True),
    lambda m, y, o: y.transpose(1, 3).relu().transpose(1, 3),
    lambda m, y, o: functional.silu(y),
    lambda m, y, o: functional.gelu(y.clone()),
    coarse,
]
BORDERS = [
    edges,
    lambda m, y, o: torch.cat([o[:, :, -2:].clone(), y], 2),
    lambda m, y, o: torch.cat([y[:, :, 1:], y], 2),
    lambda m, y, o: y,
]
PADS = [
    lambda m, y, o: functional.pad(y, (1, 1, 1, 1, 2, 0)),
    lambda m, y, o: functional.pad(y, (0, 1, 2, 1, 1, 1), "replicate"),
    lambda m, y, o: functional.pad(y, (0, 0, 0, 0, 1, 1)),
]
READERS = [
    lambda v: v,
    lambda v: v[:, :, -2:].clone(),
    lambda v: v[:, 1] * 2,
    lambda v: v.new_ones(v.shape[2]),
    lambda v: v.sum(1),
]


def random_body(choose):
    steps = []
    for _ in range(2):
        steps += choose.choices(SUMS, k=choose.randrange(3)) + [choose.choice(NORMS)]
        steps += choose.choices(ARITHMETIC, k=choose.randrange(4))
    whole = len(steps)
    steps += [choose.choice(BORDERS), choose.choice(PADS), lambda m, y, o: m.valid(y)]
    earlier = [choose.randrange(min(at, whole) + 1) for at in range(len(steps))]
    readers = {choose.randrange(len(steps)): choose.choice(READERS) for _ in range(3)}

    def body(m, x):
        values, others = [x], []
        for at, step in enumerate(steps):
            values.append(step(m, values[-1], values[earlier[at]]))
            others += [readers[at](values[-1])] if at in readers else []
        return values[-1], *others

    return body


@pytest.mark.parametrize("seed", range(int(os.environ.get("OPWRIGHT_SEEDS", 10))))
def test_random_chains(any_device, seed):
    original, model = pair(Video(random_body(random.Random(seed))), any_device)
    for batch, frames in [(2, 1), (3, 4), (2, 5)]:
        x = video(any_device, frames, batch)
        # Not the strides: TorchDynamo mistakes those of a replicating pad.
        torch.testing.assert_close(model(x), original(x), rtol=1e-4, atol=1e-4)
    assert not report(model).unfused and report(model).norms
