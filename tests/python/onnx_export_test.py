"""From PyTorch, through ONNX, to opwright's library for ONNX Runtime."""

import pytest

torch = pytest.importorskip("torch")
onnxruntime = pytest.importorskip("onnxruntime")
onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxscript")

import opwright  # noqa: E402
from torch_models import AllOperators, inputs_for  # noqa: E402


@pytest.fixture(scope="module")
def exported():
    model, free = AllOperators().eval(), torch.export.Dim.DYNAMIC
    program = torch.onnx.export(
        model,
        inputs_for(2, 5, "cpu"),
        dynamic_shapes=[{0: free, 2: free}, {0: free}, {0: free}],
        verbose=False,
    )
    return model, program.model_proto


def test_nodes_have_what_tensorrt_reads(exported):
    _, proto = exported
    nodes = [
        (node.op_type, {attribute.name: attribute for attribute in node.attribute})
        for node in proto.graph.node
        if node.domain == "ai.opwright"
    ]
    assert len(nodes) == 5
    for _, attributes in nodes:
        assert attributes["plugin_namespace"].s == b"opwright"
        assert attributes["plugin_version"].s == b"1"
    assert [node["num_outputs"].i for name, node in nodes if name == "SkipGroupNorm"] == [2, 1]
    assert dict(nodes)["ScatterElements_opwright"]["in_place"].i == 0
    assert {opset.domain for opset in proto.opset_import} == {"", "ai.opwright"}


def test_onnx_runtime_gives_the_same_at_another_shape(exported):
    model, proto = exported
    options = onnxruntime.SessionOptions()
    options.register_custom_ops_library(opwright.onnxruntime_library())
    session = onnxruntime.InferenceSession(proto.SerializeToString(), options)
    inputs = inputs_for(3, 9, "cpu")
    feeds = {arg.name: x.numpy() for arg, x in zip(session.get_inputs(), inputs, strict=True)}
    got = [torch.from_numpy(output) for output in session.run(None, feeds)]
    torch.testing.assert_close(got, list(model(*inputs)))


def test_the_runtime_can_still_fuse_an_exported_model(tmp_path):
    class Model(torch.nn.Module):
        def forward(self, x):
            return torch.nn.functional.silu(opwright.group_norm(x, 2))

    x, path = torch.randn(1, 4, 3), tmp_path / "model.onnx"
    program = torch.onnx.export(Model().eval(), (x,), path, verbose=False)
    options = onnxruntime.SessionOptions()
    options.register_custom_ops_library(opwright.onnxruntime_library())
    for model in (path, program.model_proto.SerializeToString()):
        (y,) = onnxruntime.InferenceSession(model, options).run(None, {"x": x.numpy()})
        wanted = torch.nn.functional.silu(torch.nn.functional.group_norm(x, 2))
        torch.testing.assert_close(torch.from_numpy(y), wanted)


def test_the_torchscript_exporter_writes_the_same_nodes(exported, tmp_path):
    model, proto = exported
    names, path = ["a", "b", "c"], tmp_path / "model.onnx"
    free = {"a": [0, 2], "b": [0], "c": [0]}
    example = inputs_for(2, 5, "cpu")
    torch.onnx.export(model, example, path, dynamo=False, input_names=names, dynamic_axes=free)

    def ours(graph):
        return [
            (
                node.op_type,
                sorted(
                    (each.name, onnx.helper.get_attribute_value(each)) for each in node.attribute
                ),
            )
            for node in graph.node
            if node.domain == "ai.opwright"
        ]

    assert ours(onnx.load(path).graph) == ours(proto.graph)
    test_onnx_runtime_gives_the_same_at_another_shape((model, onnx.load(path)))
