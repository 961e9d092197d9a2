"""The checks that each process of a group runs. sharded_test.py starts them.

Usage: sharded.py RANK PROCESSES DEVICE FOLDER
"""

import contextlib
import datetime
import itertools
import json
import runpy
import sys
import traceback
from pathlib import Path

import opwright
import opwright.torch
import pytest
import torch
from torch import distributed
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor
from torch.nn import functional
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

TOLERANCES = {torch.float32: 1e-5, torch.float16: 2e-3, torch.bfloat16: 1.6e-2}
CHECKS = {}


def check(function):
    CHECKS[function.__name__] = function
    return function


class Traffic(TorchDispatchMode):
    """The bytes that this process gives to each collective."""

    def __init__(self):
        super().__init__()
        self.sent = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if DTensor in types:
            return NotImplemented
        if "c10d" in func.namespace and func.__name__.startswith(
            ("all", "reduce", "broad", "scat")
        ):
            given = args[1][0] if func.namespace == "c10d" else args[0]
            self.sent.append(given.nbytes)
        return func(*args, **kwargs or {})


@contextlib.contextmanager
def sending(*sizes):
    with Traffic() as traffic:
        yield
    assert traffic.sent == list(sizes)


def shard(tensor, mesh, *axes):
    placements = [Replicate() if axis is None else Shard(axis) for axis in axes]
    return distribute_tensor(tensor, mesh, placements, src_data_rank=None)


def assert_within_bound(got, expected):
    tolerance = TOLERANCES[got.dtype]
    assert_close(got.double(), expected, rtol=tolerance, atol=tolerance)


def batched_calls(batch):
    """Each function, the arguments that have the batch, and its others."""
    x, vector = torch.randn(batch, 8, 6, 5), torch.randn(8)
    corners = torch.rand(batch, 30, 2)
    boxes = torch.cat([corners, corners + 0.3], -1)
    sides, starts = torch.tensor([[4, 5], [2, 5]]), torch.tensor([0, 20])
    points = torch.rand(batch, 7, 2, 2, 3, 2)
    weight = torch.randn(4, 8, 3, 3)
    plugin = torch.ops.opwright.GroupNormalizationPlugin
    return [
        (lambda x: opwright.group_norm(x, 2, vector, vector), x),
        (lambda *given: opwright.skip_group_norm(*given, 4, return_sum=True), x, x[..., 0, 0]),
        (lambda x: plugin(x, vector, vector, 2), x),
        (
            lambda x, s: opwright.fused_group_norm(x, 2, shift=s, scale=vector.view(1, 8, 1, 1)),
            x,
            x[..., :1, :1],
        ),
        (lambda x, past: opwright.channel_norm(x, past=past, pad=[(1, 0)]), x, x),
        (lambda x: torch.ops.opwright.GroupMoments(x, None, None, 2, 0), x),
        (lambda *given: opwright.crop_and_resize(*given, (3, 2)), x, boxes),
        (
            lambda *given: opwright.scatter_elements(*given, axis=2, reduction="max"),
            x,
            torch.randint(6, x.shape),
            -x,
        ),
        (lambda *given: opwright.nms(*given, max_output_boxes=9), boxes, torch.rand(batch, 30, 3)),
        (lambda *given: opwright.nms(*given, anchors=boxes[:1]), boxes, torch.rand(batch, 30, 3)),
        (
            lambda value, *given: opwright.deformable_attention(value, sides, starts, *given),
            torch.randn(batch, 30, 2, 4),
            points,
            points[..., 0],
        ),
        (
            lambda *given: opwright.deform_conv2d(*given, weight, padding=1),
            x,
            torch.randn(batch, 18, 6, 5),
        ),
        (opwright.torch.Instance(torch.ops.opwright.GroupNorm, groups=2, channels_last=0), x),
    ]


@check
def a_batch_is_sharded_without_communication(mesh):
    for batch in (8, 5, 2):
        for function, *inputs in batched_calls(batch):
            # The first input leads, and a plain tensor is cut to match it.
            for count in {1, len(inputs)}:
                sharded = [shard(each, mesh, 0) for each in inputs[:count]]
                with sending():
                    outputs = function(*sharded, *inputs[count:])
                expected = function(*inputs)
                if isinstance(outputs, DTensor):
                    outputs, expected = [outputs], [expected]
                for got, whole in zip(outputs, expected, strict=True):
                    assert got.placements == (Shard(0),) and got.shape == whole.shape
                    assert_close(got.full_tensor(), whole)


@check
def roi_align_takes_sharded_images_or_boxes(mesh):
    x, rois = torch.randn(5, 4, 9, 9), torch.rand(11, 4) * 4 + torch.tensor([0, 0, 4, 4])
    table = torch.cat([torch.randint(-1, 6, (11, 1)), rois], 1)
    expected = opwright.roi_align(x, table, 3)
    for images, boxes, placement in [
        (0, None, Partial()),
        (None, 0, Shard(0)),
        (1, None, Shard(1)),
    ]:
        inputs = shard(x, mesh, images), shard(table, mesh, boxes)
        with sending():
            y = opwright.roi_align(*inputs, 3)
        assert y.placements == (placement,)
        assert_close(y.full_tensor(), expected)


@check
def a_group_norm_exchanges_only_its_statistics(mesh):
    shapes = [((2, 8, 7, 5), 2), ((2, 8, 3, 4, 6), 2), ((2, 8, 1, 9, 6), 3), ((2, 8, 1, 3), 2)]
    for (shape, axis), dtype, is_last in itertools.product(shapes, TOLERANCES, (False, True)):
        rows = torch.arange(shape[axis]).view(-1, *[1] * (len(shape) - 1 - axis))
        x = (torch.randn(shape) + rows + (10000 if dtype == torch.float32 else 30)).to(dtype)
        x = x.movedim(1, -1).contiguous().movedim(-1, 1) if is_last else x
        gamma, beta = torch.randn(2, 8)
        sharded = shard(x, mesh, axis)
        with sending(2 * 4 * 16):
            y = opwright.group_norm(sharded, 4, gamma, beta, epsilon=1e-3, activation="silu")
        assert y.placements == (Shard(axis),)
        expected = functional.group_norm(x.double(), 4, gamma.double(), beta.double(), 1e-3)
        assert_within_bound(y.full_tensor(), functional.silu(expected))


@check
def the_other_norms_are_sharded_over_pixels(mesh):
    (x, skip), (gamma, bias) = torch.randn(2, 2, 8, 7, 5), torch.randn(2, 8)
    sharded = shard(x, mesh, 2)
    for term in (skip, skip[..., :1, :1]):
        with sending(2 * 2 * 16):
            y, total = opwright.skip_group_norm(sharded, term, 2, bias=bias, return_sum=True)
        assert torch.equal(total.full_tensor(), x + term + bias.view(8, 1, 1))
        assert_within_bound(y.full_tensor(), functional.group_norm(total.full_tensor().double(), 2))
    with sending(2 * 2 * 16):
        y = torch.ops.opwright.GroupNormalizationPlugin(sharded, gamma, bias, 2)
    assert_within_bound(
        y.full_tensor(), functional.group_norm(x.double(), 2, gamma.double(), bias.double())
    )

    steps = {"scale": skip, "pad": [(0, 0), (1, 2)], "activation": "relu"}
    with sending(2 * 2 * 16):
        y = opwright.fused_group_norm(sharded, 2, **steps)
    assert_within_bound(
        y.full_tensor(),
        functional.pad((functional.group_norm(x.double(), 2) * skip).relu(), [1, 2]),
    )
    with sending():
        y = opwright.channel_norm(sharded, mode="l2", **steps)
    assert_within_bound(
        y.full_tensor(), functional.pad((functional.normalize(x.double()) * skip).relu(), [1, 2])
    )


@check
def what_cannot_be_cut_is_gathered(mesh):
    x = torch.randn(2, 6, 7, 5)
    expected = functional.group_norm(x.double(), 2)
    y = opwright.group_norm(shard(x, mesh, 1), 2)
    assert y.placements == (Replicate(),)
    assert_within_bound(y.to_local(), expected)
    y = opwright.fused_group_norm(shard(x, mesh, 2), 2, pad=[(1, 1)])
    assert_within_bound(y.full_tensor(), functional.pad(expected, [0, 0, 1, 1]))


@check
def a_mesh_may_have_several_dimensions(mesh):
    mesh = init_device_mesh(mesh.device_type, (2, mesh.size() // 2))
    x = torch.randn(3, 4, 7, 5) + 100
    for axes in [(0, 2), (2, 0), (2, 3), (2, 2), (None, 3)]:
        sharded = shard(x, mesh, *axes)
        y = opwright.group_norm(sharded, 2)
        assert y.placements == sharded.placements
        assert_within_bound(y.full_tensor(), functional.group_norm(x.double(), 2))
    indices, updates = torch.randint(5, (23,)), torch.randn(23)
    y = opwright.scatter_elements(
        torch.zeros(5), indices, shard(updates, mesh, 0, 0), deterministic=True
    )
    assert y.to_local().tolist() == [updates[indices == i][-1].item() for i in range(5)]


@check
def a_plain_shard_takes_a_process_group(mesh):
    x, skip = torch.randn(2, 2, 8, 11, 5) + 5000
    cuts = {2: [8], 4: [1, 1, 9]}[mesh.size()]
    own = [each.tensor_split(cuts, 2)[mesh.get_rank()] for each in (x, skip, x + skip)]
    group = mesh.get_group()

    def part_of_norm(whole):
        return functional.group_norm(whole.double(), 4).tensor_split(cuts, 2)[mesh.get_rank()]

    with sending(2 * 4 * 16):
        y = opwright.group_norm(own[0], 4, activation="gelu", process_group=group)
    assert_within_bound(y, functional.gelu(part_of_norm(x)))
    y, total = opwright.skip_group_norm(*own[:2], 4, return_sum=True, process_group=group)
    assert torch.equal(total, own[2])
    assert_within_bound(y, part_of_norm(x + skip))
    compiled = torch.compile(opwright.group_norm, fullgraph=True, backend="aot_eager")
    assert_within_bound(compiled(own[0], 4, process_group=group), part_of_norm(x))


@check
def the_example_splits_a_residual_block(mesh):
    if mesh.device_type == "cuda":
        pytest.skip("gloo cannot send a CUDA tensor to one peer")
    example = runpy.run_path(Path(__file__).parents[2] / "examples/sharded_block/sharded_block.py")
    block, x = example["Block"](8, 2), torch.randn(1, 8, 2, 7, 5)
    with torch.no_grad():
        y = block.forward_shard(x.tensor_split(mesh.size(), 3)[mesh.get_rank()], mesh.get_group())
        expected = block.double()(x.double()).tensor_split(mesh.size(), 3)[mesh.get_rank()]
    assert_within_bound(y, expected)


def scattered(data, indices, updates, reduction):
    """One update at a time, along the first axis."""
    result, counts = data.clone(), torch.ones_like(data)
    steps = {
        "none": lambda _, new: new,
        "mul": torch.mul,
        "min": torch.minimum,
        "max": torch.maximum,
    }
    columns = torch.arange(data.shape[1])
    for row, values in zip(indices, updates, strict=True):
        result[row, columns] = steps.get(reduction, torch.add)(result[row, columns], values)
        counts[row, columns] += 1
    if reduction != "mean":
        return result
    return result / counts if result.is_floating_point() else result // counts


@check
def a_scatter_reduces_partial_results(mesh):
    reductions = ("none", "add", "mul", "min", "max", "mean")
    for reduction, dtype, count in itertools.product(
        reductions, (torch.float32, torch.float16, torch.int64), (13, 2)
    ):
        data, updates = ((torch.randn(rows, 3) * 2).to(dtype) for rows in (6, count))
        indices = torch.randint(-5, 0, (count, 3))
        if dtype.is_floating_point:
            updates[-1, 0], updates[0, 1] = torch.nan, -torch.inf
        inputs = data, shard(indices, mesh, 0), shard(updates, mesh, 0)
        y = opwright.scatter_elements(*inputs, reduction=reduction, deterministic=True)
        assert y.placements == (Replicate(),)
        wide = torch.float64 if dtype.is_floating_point else dtype
        expected = scattered(data.to(wide), indices, updates.to(wide), reduction)
        assert_close(y.to_local(), expected.to(dtype), equal_nan=True)

    ones = shard(torch.ones(4 * 2049, dtype=torch.float16), mesh, 0)
    start = torch.tensor([-8192.0], dtype=torch.float16)
    with sending(4):
        y = opwright.scatter_elements(
            start, torch.zeros(len(ones), dtype=torch.int64), ones, reduction="add"
        )
    assert y.to_local().item() == 4, "a 16-bit sum is rounded once"


@check
def message_passing_takes_sharded_edges_or_channels(mesh):
    x, weights = torch.randn(7, 4, 3), torch.randn(13, 4)
    sources, targets = torch.randint(7, (13,)), torch.randint(5, (13,))
    messages = (x[sources] * weights[..., None]).double()
    names = {"add": "sum", "mul": "prod", "min": "amin", "max": "amax", "mean": "mean"}
    for (reduction, name), include_self, data in itertools.product(
        names.items(), (True, False), (torch.randn(6), torch.randn(6, 4, 3))
    ):
        rows = data.view(6, 1, 1).expand(6, 4, 3) if data.ndim == 1 else data
        index = targets.view(-1, 1, 1).expand_as(messages)
        expected = rows.double().scatter_reduce(0, index, messages, name, include_self=include_self)
        options = {"reduction": reduction, "include_self": include_self}
        y = opwright.gather_scatter(data, x, shard(sources, mesh, 0), targets, weights, **options)
        assert y.placements == (Replicate(),)
        assert_within_bound(y.to_local(), expected)
        for axis in (1, 2):
            sharded = shard(x, mesh, axis)
            with sending():
                y = opwright.gather_scatter(data, sharded, sources, targets, weights, **options)
            assert y.placements == (Shard(axis),)
            assert_within_bound(y.full_tensor(), expected)


@check
def it_works_in_every_mode(mesh):
    x = torch.randn(2, 4, 8, 5)
    expected = functional.group_norm(x.double(), 2)
    compiled = torch.compile(
        lambda x: opwright.group_norm(x, 2), fullgraph=True, backend="aot_eager"
    )
    for axis in (0, 2):
        assert_within_bound(
            compiled(shard(x.repeat(2, 1, 1, 1), mesh, axis)).full_tensor()[:2], expected
        )
        sharded = shard(x, mesh, axis)
        with torch.inference_mode():
            y = opwright.group_norm(sharded, 2)
        assert_within_bound(y.full_tensor(), expected)
    y = opwright.group_norm(shard(x, mesh, 2), 2, shard(torch.ones(4), mesh, None).requires_grad_())
    with pytest.raises(RuntimeError, match="no gradient|opwright_autograd"):
        y.sum().backward()


@check
def every_process_refuses_a_wrong_call(mesh):
    x = shard(torch.randn(2, 6, 1, 3), mesh, 2)
    with pytest.raises(ValueError, match="C % groups"), sending():
        opwright.group_norm(x, 4)


def main(rank, processes, device, folder):
    store = distributed.FileStore(f"{folder}/store", processes)
    timeout = datetime.timedelta(minutes=2)
    distributed.init_process_group(
        "gloo", store=store, rank=rank, world_size=processes, timeout=timeout
    )
    if device == "cuda":
        torch.cuda.set_device(rank % torch.cuda.device_count())
    mesh = init_device_mesh(device, (processes,))
    torch.set_num_threads(1)
    failures = {}
    for name, function in CHECKS.items():
        torch.manual_seed(0)
        try:
            with torch.device(device):
                function(mesh)
            failures[name] = ""
        except pytest.skip.Exception as skipped:
            failures[name] = {"skipped": skipped.msg}
        except BaseException:
            failures[name] = traceback.format_exc()
        Path(folder, f"{rank}.json").write_text(json.dumps(failures))
    distributed.destroy_process_group()


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), *sys.argv[3:])
