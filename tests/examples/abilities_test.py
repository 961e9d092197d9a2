"""State, sizes that depend on data, shape inputs and variadic inputs, as PyTorch's users meet them.

Expected values come from PyTorch's own operators. `opwright test` covers the other runtimes.
"""

import copy
import gc
import io
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import onnx
import onnxruntime as ort
import opwright
import opwright.torch
import pytest
import torch
from packages import Runner
from torch import distributed
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Replicate, Shard, distribute_tensor
from torch.export import Dim
from torch.nn import functional
from torch.testing import assert_close

BUILD = Path(os.environ["OPWRIGHT_EXAMPLES"])
NAMES = ["concat", "linear", "resize", "unique"]
DEVICES = ["cpu"] + ["cuda"] * torch.cuda.is_available()
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")

for name in NAMES:
    opwright.torch.load_library(BUILD / name / f"lib{name}.so")

torch.manual_seed(0)
WEIGHTS = torch.randn(6, 8)


class Linear(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first = opwright.torch.Instance(torch.ops.linear.Linear, weights=WEIGHTS)
        self.second = opwright.torch.Instance(torch.ops.linear.Linear, weights=-2 * WEIGHTS)

    def forward(self, x):
        return self.first(x), self.second(x)

    def expected(self, x):
        y = x.double() @ WEIGHTS.double().to(x.device).T
        return y.float(), -2 * y.float()

    def inputs(self, size):
        return (torch.randn(size, 8),)


class Unique(torch.nn.Module):
    def forward(self, x):
        values, count = torch.ops.unique.Unique(x)
        return values + 1, count

    def expected(self, x):
        values = x.unique()
        return values + 1, x.new_tensor(len(values))

    def inputs(self, size):
        return (torch.randint(size, (3 * size,), dtype=torch.int32),)


class UsesTheSize(Unique):
    def forward(self, x):
        values, _ = torch.ops.unique.Unique(x)
        return (values * torch.arange(values.shape[0], device=x.device),)

    def expected(self, x):
        values = x.unique()
        return (values * torch.arange(len(values), device=x.device),)


class Resize(torch.nn.Module):
    def forward(self, x):
        return (torch.ops.resize.Resize(x, [2 * x.shape[0], 8]),)

    def expected(self, x):
        return (functional.interpolate(x, [2 * len(x), 8]),)

    def inputs(self, size):
        return (torch.randn(size, 2, 4, 4),)


class Concat(torch.nn.Module):
    def forward(self, x):
        joined = torch.ops.concat.Concat([x, x[:, :2] + 1, x])
        return joined, torch.ops.concat.Chain(joined, ["tanh", "relu"], "float16")

    def expected(self, x):
        joined = torch.cat([x, x[:, :2] + 1, x], 1)
        return joined, joined.double().tanh().relu().half()

    def inputs(self, size):
        return (torch.randn(size, 5, 3),)


class Join(Concat):
    def forward(self, x):
        return (torch.ops.concat.Concat([x, x[:, :2] + 1, x]),)

    def expected(self, x):
        return super().expected(x)[:1]


def exported(model, inputs):
    stored = io.BytesIO()
    torch.export.save(torch.export.export(model, inputs, dynamic_shapes=[{0: Dim.DYNAMIC}]), stored)
    return torch.export.load(stored).module()


def compiled(model, inputs):
    torch.compiler.reset()
    return torch.compile(model, fullgraph=True, dynamic=True)


WAYS = {"eager": lambda model, _: model, "compiled": compiled, "exported": exported}
MODELS = [Linear, Unique, UsesTheSize, Resize, Concat]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("kind", MODELS)
def test_in_pytorch(kind, way, device):
    model = kind()
    calls = [tuple(x.to(device) for x in model.inputs(size)) for size in (5, 9)]
    run = WAYS[way](model, calls[0])
    for inputs in calls:
        assert_close(tuple(run(*inputs)), model.expected(*inputs))


class Everything(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.parts = torch.nn.ModuleList(kind() for kind in MODELS)

    def forward(self, *inputs):
        return tuple(y for part, x in zip(self.parts, inputs, strict=True) for y in part(x))


@pytest.mark.parametrize("device", DEVICES)
def test_in_a_program_without_python(device, tmp_path):
    model, runner = Everything(), Runner(tmp_path)
    first, second = ([part.inputs(size)[0].to(device) for part in model.parts] for size in (5, 9))
    package = runner.compile(model, tuple(first), (({0: Dim.DYNAMIC},) * len(first),))
    outputs = runner.run(package, second, [BUILD / name / f"lib{name}_torch.so" for name in NAMES])
    assert isinstance(outputs, tuple), outputs
    expected = (y for part, x in zip(model.parts, second, strict=True) for y in part.expected(x))
    assert_close(outputs, tuple(expected))


def test_a_dtensor_stays_sharded_only_along_a_declared_batch():
    distributed.init_process_group("gloo", store=distributed.HashStore(), rank=0, world_size=1)
    try:
        mesh = init_device_mesh("cpu", (1,))
        for model, placement in (
            (Resize(), Shard(0)),
            (Linear(), Replicate()),
            (Unique(), Replicate()),
            (Concat(), Replicate()),
        ):
            (x,) = model.inputs(5)
            outputs = model(distribute_tensor(x, mesh, [Shard(0)]))
            assert outputs[0].placements == (placement,)
            assert_close(tuple(y.full_tensor() for y in outputs), model.expected(x))
    finally:
        distributed.destroy_process_group()


# TorchScript's tracer takes neither a shape input nor a list of strings.
@pytest.mark.parametrize(
    ("kind", "dynamo"),
    [(kind, True) for kind in MODELS]
    + [(kind, False) for kind in (Linear, Unique, UsesTheSize, Join)],
)
def test_exported_to_onnx(kind, dynamo, tmp_path):
    model = kind().eval()
    file = tmp_path / "model.onnx"
    free = {"dynamic_shapes": [{0: Dim.DYNAMIC}]} if dynamo else {"dynamic_axes": {"x": [0]}}
    torch.onnx.export(model, model.inputs(5), file, input_names=["x"], dynamo=dynamo, **free)
    if kind is Unique:
        assert [node.op_type for node in onnx.load(file).graph.node].count("Unique_opwright") == 1
    options = ort.SessionOptions()
    for name in NAMES:
        options.register_custom_ops_library(str(BUILD / name / f"lib{name}_onnxruntime.so"))
    session = ort.InferenceSession(file, options, ["CPUExecutionProvider"])
    for size in (5, 9):
        (x,) = model.inputs(size)
        got = session.run(None, {session.get_inputs()[0].name: x.numpy()})
        assert_close(tuple(map(torch.tensor, got)), model.expected(x))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", ["float8_e4m3fn", "float8_e5m2", "uint16", "uint32", "uint64"])
def test_float8_and_unsigned_tensors(dtype, device):
    bits = torch.randint(256, (3, 4, 8), dtype=torch.uint8, device=device)
    joined = torch.ops.concat.Concat([bits.view(getattr(torch, dtype))] * 2)
    assert joined.dtype == getattr(torch, dtype)
    assert_close(joined.view(torch.uint8), torch.cat([bits, bits], 1))


@pytest.mark.parametrize("device", DEVICES)
def test_float8_rounds_as_pytorch_does(device):
    every_half = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(torch.float16).float()
    x = every_half[every_half.abs() <= 448].to(device)
    got = torch.ops.concat.Chain(x, [], "float8_e4m3fn")
    assert_close(got.view(torch.uint8), x.to(torch.float8_e4m3fn).view(torch.uint8))


def test_a_plain_call_follows_edits_of_its_weights_and_an_instance_does_not():
    weights, x = WEIGHTS.clone(), torch.randn(3, 8)
    instance = opwright.torch.Instance(torch.ops.linear.Linear, weights=weights)
    before = torch.ops.linear.Linear(x, weights)
    weights.data.mul_(2)
    assert_close(torch.ops.linear.Linear(x, weights), 2 * before)
    assert_close(instance(x), before)


@pytest.mark.parametrize("device", DEVICES)
def test_copies_and_threads_get_the_same_results(device):
    model = Linear()
    x = torch.randn(50, 8, device=device)
    models = [model, model, copy.deepcopy(model), pickle.loads(pickle.dumps(model))]
    with ThreadPoolExecutor(4) as threads:
        for got in threads.map(lambda one: one(x), models * 10):
            assert_close(got, model.expected(x))


@needs_gpu
def test_weights_are_uploaded_once_and_freed_with_the_instance():
    size = 4096 * 4096 * 4
    x = torch.randn(2, 4096, device="cuda")
    torch.ops.linear.Linear(x, torch.ones(4, 4096))
    instance = opwright.torch.Instance(torch.ops.linear.Linear, weights=torch.ones(4096, 4096))
    free = torch.cuda.mem_get_info()[0]
    for rows in (1, 2):
        instance(x[:rows])
    assert size <= free - torch.cuda.mem_get_info()[0] < 2 * size + (64 << 20)
    held = torch.cuda.mem_get_info()[0]
    del instance
    gc.collect()
    assert torch.cuda.mem_get_info()[0] - held >= size


@needs_gpu
def test_a_graph_captures_an_instance_on_a_stream_that_it_has_not_met():
    model = Linear()
    x = torch.randn(5, 8, device="cuda")
    model(x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        got = model(x)
    x.normal_()
    graph.replay()
    assert_close(got, model.expected(x))


@pytest.mark.parametrize("device", DEVICES)
def test_a_kernel_raises_its_own_message(device):
    with pytest.raises(ValueError, match="more distinct values than 'limit'"):
        torch.ops.unique.Unique(torch.arange(5, dtype=torch.int32, device=device), 2)
        opwright.check_errors()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: torch.ops.resize.Resize(torch.ones(1, 1, 2, 2), [3, 0]), "at least 1"),
        (lambda: torch.ops.resize.Resize(torch.ones(1, 1, 2, 2), [3]), "size"),
        (lambda: torch.ops.concat.Concat([torch.ones(2, 2), torch.ones(3, 2)]), "parts.1"),
        (lambda: torch.ops.concat.Chain(torch.ones(2), ["rleu"]), "did you mean 'relu'"),
        (lambda: torch.ops.concat.Chain(torch.ones(2), [], "int8"), "chooses the type"),
        (lambda: opwright.torch.Instance(torch.ops.linear.Linear), "'weights' is required"),
        (lambda: opwright.torch.Instance(torch.ops.linear.Linear, weight=WEIGHTS), "no attribute"),
        (lambda: opwright.torch.Instance(torch.ops.aten.relu), "not an operator of opwright"),
    ],
)
def test_a_bad_call_names_its_cause(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
