"""Nothing of a model is lost, and no file is harmed."""

import random
import subprocess

import numpy as np
import onnx
import pytest
from group_norm_test import SILU, exported, network
from support import BUILD, parse

OPTIMIZE = ("optimize", "model.onnx", "--for", "onnxruntime", "-o")
EXTERNAL = {"save_as_external_data": True, "size_threshold": 0, "location": "weights.bin"}
FUTURE_FIELD = b"\xf2\x07\x06future"


def convolution():
    return network("conv = Conv(x, w)" + exported("conv") + SILU, w=(8, 8, 1, 1))


def test_a_model_with_nothing_to_fuse_comes_back_the_same(folder):
    model = parse(
        """g (float[N,2] x, seq(float[2]) list) => (float[N,2] y)
            <float[2] w = {1, -2}, double d = {3}> {
            y = local.F<k = 0, s = "", f = [0.5, -1.0], n = [-1, 0]>(x) }
        <domain: "local", opset_import: ["": 18]>
        F <k, j: int = 3> (a) => (b) { b = Softmax<axis: int = @k>(a) }"""
    )
    graph = model.graph
    graph.node[0].overload = model.functions[0].overload = "second"
    values, indices = (onnx.numpy_helper.from_array(np.array([1]), name) for name in "vi")
    graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, indices, [4]))
    for part in (
        model,
        graph,
        graph.node[0],
        graph.input[0],
        graph.initializer[0],
        *model.functions,
    ):
        part.doc_string = "words"
        part.metadata_props.add(key="key", value="value")
        part.MergeFromString(FUTURE_FIELD)
    result = folder.optimize(model)
    assert result.model.SerializeToString() == model.SerializeToString()
    assert "Fused nothing" in result.report


def test_a_rewrite_keeps_the_rest(folder):
    model = onnx.shape_inference.infer_shapes(convolution())
    model.metadata_props.add(key="licence", value="Apache-2.0")
    model.graph.node[0].MergeFromString(FUTURE_FIELD)
    after = folder.optimize(model).model
    assert (after.ir_version, after.metadata_props) == (model.ir_version, model.metadata_props)
    assert (after.graph.input, after.graph.output) == (model.graph.input, model.graph.output)
    assert after.graph.node[0] == model.graph.node[0]
    assert [value.name for value in after.graph.value_info] == ["conv"]


@pytest.mark.parametrize("one_file", [True, False])
def test_external_data_goes_with_the_result(folder, one_file):
    source = folder.path / "source/model.onnx"
    source.parent.mkdir()
    onnx.save(convolution(), source, all_tensors_to_one_file=one_file, **EXTERNAL)
    before = {path: path.read_bytes() for path in source.parent.iterdir()}
    result = folder.optimize(source)
    result.check(N=2, H=3, W=3)
    assert result.operators["our GroupNorm"] == 1
    assert (folder.path / "fast.onnx.data").stat().st_size == 8 * 8 * 4
    assert before == {path: path.read_bytes() for path in source.parent.iterdir()}


def test_external_data_far_into_a_file(folder):
    model = convolution()
    weights = model.graph.initializer[-1]
    with open(folder.path / "weights.bin", "wb") as sparse:
        offset = sparse.seek(5 << 30)
        sparse.write(weights.raw_data + b"other tensors")
    onnx.external_data_helper.set_external_data(weights, "weights.bin", offset)
    weights.ClearField("raw_data")
    folder.optimize(model).check(N=1, H=2, W=2)


@pytest.mark.parametrize("output", ["model.onnx", "./model.onnx", "link.onnx", "weights.bin"])
def test_the_input_is_never_replaced(folder, output):
    source = folder.save(convolution(), **EXTERNAL)
    (folder.path / "link.onnx").symlink_to(source)
    assert (
        "the input is read from it"
        in folder.opwright(*OPTIMIZE, output, "--force", status=2).stderr
    )


@pytest.mark.parametrize("existing", ["fast.onnx", "fast.onnx.data"])
def test_another_file_is_replaced_only_by_force(folder, existing):
    folder.save(convolution(), **EXTERNAL)
    (folder.path / existing).write_text("mine")
    assert "exists already" in folder.opwright(*OPTIMIZE, "fast.onnx", status=2).stderr
    assert (folder.path / existing).read_text() == "mine"
    folder.opwright(*OPTIMIZE, "fast.onnx", "--force")


@pytest.mark.parametrize(
    "key, value, words",
    [
        ("location", "absent.bin", "missing"),
        ("location", "../weights.bin", "outside the model's folder"),
        ("offset", "-1", "does not fit"),
        ("length", "99999999999", "does not fit"),
    ],
)
def test_bad_external_data_is_named_and_nothing_is_written(folder, key, value, words):
    model = onnx.load(folder.save(convolution(), **EXTERNAL), load_external_data=False)
    next(e for e in model.graph.initializer[-1].external_data if e.key == key).value = value
    folder.save(model)
    assert words in folder.opwright(*OPTIMIZE, "fast.onnx", status=2).stderr
    assert {path.name for path in folder.path.iterdir()} == {"model.onnx", "weights.bin"}


@pytest.mark.parametrize("location", ["link.bin", "absent/../link.bin"])
def test_a_link_does_not_lead_out_of_the_models_folder(folder, location):
    model = onnx.load(folder.save(convolution(), **EXTERNAL), load_external_data=False)
    for tensor in model.graph.initializer:
        next(e for e in tensor.external_data if e.key == "location").value = location
    source = folder.path / "source/model.onnx"
    source.parent.mkdir()
    source.write_bytes(model.SerializeToString())
    (source.parent / "link.bin").symlink_to(folder.path / "weights.bin")
    done = folder.opwright("optimize", source, "--for=onnxruntime", "-o", "fast.onnx", status=2)
    assert "outside the model's folder" in done.stderr


def test_extract_never_replaces_the_weights(folder):
    source = folder.save(convolution(), **EXTERNAL)
    done = folder.opwright("extract", source, "--op=Conv", "-o", "weights.bin", "--force", status=2)
    assert "the input is read from it" in done.stderr


def test_a_rank_that_doubles_at_every_node(folder):
    nodes = " ".join(f"x{i + 1} = Gather(x{i}, x{i})" for i in range(60))
    model = parse(f"g (int64[1,1] x0) => (int64 x60) {{ {nodes} }}")
    assert folder.optimize(model).model == model


@pytest.mark.parametrize(
    "content, words",
    [
        (b"", "not an ONNX model"),
        (convolution().SerializeToString()[:-40], "cut short"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    ],
    ids=["empty", "cut", "pointer"],
)
def test_another_kind_of_file(folder, content, words):
    (folder.path / "model.onnx").write_bytes(content)
    assert words in folder.opwright(*OPTIMIZE, "fast.onnx", status=2).stderr


def test_a_function_that_calls_itself(folder):
    text = """g (float x) => (float y) { y = local.F(x) }
        <domain: "local", opset_import: ["local": 1]> F (a) => (b) { b = local.F(a) }"""
    assert "calls itself" in folder.opwright("extract", folder.save(parse(text)), status=2).stderr


def test_damaged_models_never_crash(folder):
    whole = network("sum = Add(x, x)" + exported("sum") + SILU).SerializeToString()
    choices = random.Random(0)
    for _ in range(100):
        damaged = bytearray(whole)
        damaged[choices.randrange(len(whole))] = choices.randrange(256)
        (folder.path / "model.onnx").write_bytes(damaged)
        command = [BUILD / "bin/opwright", *OPTIMIZE, "fast.onnx", "--force"]
        assert subprocess.run(command, cwd=folder.path, capture_output=True).returncode in (0, 1, 2)
