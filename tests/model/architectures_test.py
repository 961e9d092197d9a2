"""Small copies of other people's networks, as both of PyTorch's exporters write them."""

import numpy as np
import onnx
import pytest
from support import for_the_cpu, run

torch = pytest.importorskip("torch", reason="`make test-models` installs PyTorch and runs these")

from onnx_exports import EXPORTERS, Subject, make_subject, with_trained_norms  # noqa: E402

NORMS = ("InstanceNormalization", "GroupNormalization")


def optimized(folder, subject, exporter, opset=18, dynamic=True, tolerance=1e-4):
    """Holds the result to the original and to PyTorch."""
    source = folder.path / "model.onnx"
    subject.export(source, exporter=exporter, opset=opset, dynamic=dynamic)
    result = folder.optimize(source)
    onnx.checker.check_model(result.path)
    got, original = (run(path, subject.feeds())[0] for path in (result.path, source))
    for want in (original, subject.run()):
        np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * np.abs(want).max())
    return result


def assert_every_norm_is_replaced(subject, result):
    count = sum(isinstance(part, torch.nn.GroupNorm) for part in subject.module.modules())
    after = result.operators
    ours = ("our GroupNorm", "our SkipGroupNorm", "our FusedGroupNorm")
    assert sum(after[name] for name in ours) == count, result.report
    assert not after.keys() & NORMS


@pytest.mark.parametrize("exporter", EXPORTERS)
@pytest.mark.parametrize("name, skips", [("vae", 5), ("unet", 15), ("wav2vec2", 0)])
def test_every_group_norm_is_replaced(folder, name, skips, exporter):
    subject = make_subject(name, small=True)
    result = optimized(folder, subject, exporter)
    assert_every_norm_is_replaced(subject, result)
    assert result.operators["our SkipGroupNorm"] == skips, result.report

    # Its shapes are still dynamic.
    feeds = {name: value[:1] for name, value in subject.feeds().items()}
    first = next(iter(feeds))
    feeds[first] = np.concatenate([feeds[first]] * 2, axis=-1)
    got, want = (run(path, feeds)[0] for path in (result.path, result.source))
    np.testing.assert_allclose(got, want, rtol=0, atol=1e-4 * np.abs(want).max())


@pytest.mark.parametrize("exporter", EXPORTERS)
@pytest.mark.parametrize("name", ["vae", "unet"])
def test_convolutions_stay_channels_last(folder, name, exporter):
    subject, source = make_subject(name, small=True), folder.path / "model.onnx"
    subject.export(source, exporter=exporter, opset=18, dynamic=True)
    result = folder.optimize(source, "onnxruntime-cuda")
    assert "Conv" not in result.operators and "Resize" not in result.operators, result.report
    got, want = run(for_the_cpu(result.path), subject.feeds())[0], subject.run()
    np.testing.assert_allclose(got, want, rtol=0, atol=1e-4 * np.abs(want).max())


@pytest.mark.parametrize(
    "exporter, opset, dtype",
    [
        ("dynamo", 21, "float32"),
        ("torchscript", 14, "float32"),
        ("dynamo", 18, "float16"),
        ("torchscript", 18, "float16"),
    ],
)
def test_static_shapes_in_other_opsets_and_types(folder, exporter, opset, dtype):
    subject = make_subject("vae", small=True)
    subject.module.to(getattr(torch, dtype))
    subject.inputs = {
        name: value.to(getattr(torch, dtype)) for name, value in subject.inputs.items()
    }
    result = optimized(
        folder, subject, exporter, opset, False, 1e-4 if dtype == "float32" else 1e-2
    )
    assert_every_norm_is_replaced(subject, result)


@pytest.mark.parametrize("exporter", EXPORTERS)
@pytest.mark.parametrize(
    "shape, affine", [((2, 8), True), ((2, 8, 5), False), ((2, 8, 3, 2, 3), True)]
)
def test_other_ranks(folder, exporter, shape, affine):
    module = with_trained_norms(torch.nn.GroupNorm(2, 8, affine=affine))
    subject = Subject(module, {"x": torch.randn(shape)}, {"x": {0: "batch"}})
    assert_every_norm_is_replaced(subject, optimized(folder, subject, exporter))


# The newer exporter cannot follow GAT's data-dependent number of edges.
@pytest.mark.parametrize(
    "name, exporter, pattern",
    [("graphsage", exporter, "gather + scatter") for exporter in EXPORTERS]
    + [("gcn", exporter, "gather + Mul + scatter") for exporter in EXPORTERS]
    + [("gat", "torchscript", "gather + Mul + scatter")],
)
def test_message_passing_stores_no_messages(folder, name, exporter, pattern):
    result = optimized(folder, make_subject(name, small=True), exporter)
    assert f"3  {pattern}\n" in result.report
    assert "ScatterElements" not in result.operators
    graph = result.model.graph
    gathered = {node.input[0] for node in graph.node if node.op_type == "Gather"}
    assert not gathered & {node.input[1] for node in graph.node if node.op_type == "GatherScatter"}


class Spelled(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x, edges):
        return self.function(x, edges[0], edges[1])


def by_elements(x, sources, targets):
    messages = x.gather(0, sources[:, None].expand(-1, 8))
    return x.scatter_add(0, targets[:, None].repeat(1, 8), messages)


# The older exporter writes index_add and index_put with no reduction, and so gets them wrong.
@pytest.mark.parametrize(
    "function, exporter, pattern",
    [
        *((by_elements, exporter, "gather + scatter") for exporter in EXPORTERS),
        (lambda x, s, t: torch.zeros_like(x).index_add(0, t, x[s]), "dynamo", "gather + scatter"),
        (lambda x, s, t: x.index_add(0, t, x[s].relu()), "dynamo", "ScatterND by rows"),
        (lambda x, s, t: x.index_put((t,), x[s] * s[:, None], True), "dynamo", "gather + Mul"),
    ],
)
def test_other_spellings_of_message_passing(folder, function, exporter, pattern):
    inputs = {"x": torch.randn(20, 8), "edges": torch.randint(20, (2, 90))}
    subject = Subject(Spelled(function), inputs, {"x": {0: "nodes"}, "edges": {1: "edges"}})
    assert f"1  {pattern}" in optimized(folder, subject, exporter).report
