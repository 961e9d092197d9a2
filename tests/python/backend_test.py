"""The rewrite under `torch.compile`, and on an exported program."""

import copy
import io
import os
import subprocess
import sys

import pytest

torch = pytest.importorskip("torch")

from accelerate_models import Parts, block, custom_write, image, on_our_kernels, pair  # noqa: E402
from opwright.torch import accelerate, report  # noqa: E402
from torch import nn  # noqa: E402
from torch.nn import functional  # noqa: E402
from torch_models import assert_matches, calls_in, randomised  # noqa: E402

pytestmark = pytest.mark.usefixtures("inference")

WITHOUT_AN_IMPORT = """
import sys
sys.modules["triton"] = None
import torch
model = torch.nn.Sequential(torch.nn.Conv2d(4, 4, 1), torch.nn.GroupNorm(2, 4))
compiled, x = torch.compile(model, backend="opwright"), torch.randn(2, 4, 3, 3)
with torch.no_grad(), torch.autograd.profiler.profile() as profile:
    torch.testing.assert_close(compiled(x), model(x), atol=1e-4, rtol=1e-4)
assert "opwright::SkipGroupNorm" in {event.name for event in profile.function_events}
"""


def test_the_backend_needs_no_import_no_compiler_and_no_triton():
    environment = {**os.environ, "PATH": "", "CC": "none", "CXX": "none"}
    subprocess.run([sys.executable, "-c", WITHOUT_AN_IMPORT], env=environment, check=True)


def stateful(m, x):
    total = (m.conv(x) + m.other(x)) / 1.0
    m.state.mul_(0.5)
    h = functional.interpolate(m.norm(functional.dropout(total, 0.5, False)), scale_factor=2)
    return total * torch.tensor(2.0), m.conv(h).view(x.shape[0], -1), total


@pytest.mark.parametrize(
    ("backend", "dynamic"), [("opwright", False), ("opwright", True), ("opwright_inductor", True)]
)
def test_the_backends(device, backend, dynamic):
    original = randomised(Parts(stateful)).to(device).half()
    model = copy.deepcopy(original)
    compiled = torch.compile(model, backend=backend, fullgraph=True, dynamic=dynamic)
    for x in image(device, 3).half(), image(device, 4, 7).half():
        assert_matches(on_our_kernels(compiled, x, fused=True), original(x))
    assert_matches(model.state, original.state)


@pytest.mark.parametrize("backend", ["opwright", "aot_eager"])
def test_training_under_a_backend(backend):
    x, gradients = image(), []
    original, model = pair(block)
    for module in original, torch.compile(model, backend=backend):
        with torch.enable_grad():
            gradients.append(torch.autograd.grad(module(x).square().sum(), module.conv.weight))
    assert_matches(gradients[1], gradients[0])
    assert report(model).norms["norm"].left_because == "a gradient is needed"


def test_a_graph_that_is_refused_is_not_silent():
    model, x = randomised(Parts(custom_write)), image()
    with pytest.warns(UserWarning, match="double_.default writes in place"):
        got = on_our_kernels(torch.compile(model, backend="opwright"), x.clone())
    assert_matches(got, model(x))


def test_inductor_gets_an_accelerated_model_rewritten(device):
    original, model = (module.half() for module in pair(stateful, device))
    compiled, x = torch.compile(model, fullgraph=True), image(device).half()
    assert_matches(on_our_kernels(compiled, x, fused=True), original(x))
    assert report(compiled).norms["norm"].biases == 2


class Parent(nn.Module):
    def __init__(self, child):
        super().__init__()
        self.child = child

    def forward(self, x):
        return self.child(x.sin()).cos()


def in_place(module, **options):
    module.compile(**options)
    return module


@pytest.mark.parametrize(
    "compile",
    [
        torch.compile,
        in_place,
        lambda model, **options: torch.compile(Parent(model), **options),
        lambda model, **options: torch.compile(nn.Sequential(model), **options),
        lambda model, **options: Parent(torch.compile(model, **options)),
    ],
)
@pytest.mark.parametrize("when", ["before", "after"])
def test_any_backend_gets_the_rewrite_first(compile, when):
    """It has traced the plain model already, and must not use that trace again."""
    graphs = []

    def backend(graph, inputs):
        graphs.append(str(graph.graph))
        return graph.forward

    model, x = randomised(Parts(block)), image()
    compiled = compile(model, backend=backend)
    want = compiled(x)
    if when == "before":
        compiled = compile(accelerate(model), backend=backend)
    else:
        accelerate(compiled)
    assert_matches(on_our_kernels(compiled, x, fused=True), want)
    assert ["opwright.SkipGroupNorm" in graph for graph in graphs] == [False, True]
    assert report(model).norms["norm"].silu


def test_autocast_before_another_backend(device):
    def body(m, x):
        with torch.autocast(device, enabled=False):
            exact = x @ x.mT
        return block(m, x), exact

    original, model = pair(body, device)
    x = image(device)
    with torch.autocast(device, torch.bfloat16):
        compiled = torch.compile(model, backend="aot_eager")
        assert_matches(on_our_kernels(compiled, x), original(x))


@pytest.mark.parametrize("decomposed", [False, True])
def test_an_exported_program(device, decomposed):
    original = randomised(Parts(stateful)).to(device).half()
    sizes = {"inputs": ({0: torch.export.Dim.DYNAMIC, 2: torch.export.Dim.DYNAMIC},)}
    example = (image(device).half(),)
    program = torch.export.export(copy.deepcopy(original), example, dynamic_shapes=sizes)
    program = program.run_decompositions() if decomposed else program
    before, file = str(program.graph), io.BytesIO()
    torch.export.save(accelerate(program), file)
    assert str(program.graph) == before
    loaded, x = torch.export.load(file).module(), image(device, 3, 7).half()
    assert_matches(on_our_kernels(loaded, x, fused=True), original(x))
    assert_matches(loaded.state, original.state)
    assert "aten::native_group_norm" not in calls_in(loaded, x)


def test_an_exported_program_goes_on_to_onnx():
    pytest.importorskip("onnxscript")
    onnxruntime = pytest.importorskip("onnxruntime")
    import opwright

    original, x = randomised(Parts(block)), image()
    exported = torch.onnx.export(accelerate(torch.export.export(original, (x,))), verbose=False)
    assert "SkipGroupNorm" in [node.op_type for node in exported.model_proto.graph.node]
    options = onnxruntime.SessionOptions()
    options.register_custom_ops_library(opwright.onnxruntime_library())
    session = onnxruntime.InferenceSession(exported.model_proto.SerializeToString(), options)
    (y,) = session.run(None, {session.get_inputs()[0].name: x.numpy()})
    assert_matches(torch.from_numpy(y), original(x))
