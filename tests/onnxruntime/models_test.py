"""Models with several nodes, through the onnxruntime package as its users load the library."""

import gc
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime as ort
import pytest
from onnx import helper, numpy_helper

PREFIX = Path(os.environ["OPWRIGHT_PREFIX"])
ROOT = Path(__file__).parents[2]
OURS, MICROSOFT = "ai.opwright", "com.microsoft"
RANDOM = np.random.default_rng(0)


def value(name, shape, dtype=np.float32):
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )


def load(nodes, inputs, outputs, weights=None, threads=0):
    initializers = [numpy_helper.from_array(array, name) for name, array in (weights or {}).items()]
    domains = {node.domain for node in nodes}
    opsets = [("", 21), *((domain, 1) for domain in domains - {""})]
    model = helper.make_model(
        helper.make_graph(nodes, "model", inputs, outputs, initializers),
        opset_imports=[helper.make_opsetid(*opset) for opset in opsets],
        ir_version=10,
    )
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    if MICROSOFT in domains:
        options.add_session_config_entry("opwright.microsoft_domain", "1")
    options.register_custom_ops_library(str(PREFIX / "lib/libopwright_onnxruntime.so"))
    return ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def normal(*shape, dtype=np.float32):
    return RANDOM.standard_normal(shape).astype(dtype)


def group_norm(x, groups, gamma, beta):
    """Channels last, in float64."""
    grouped = np.float64(x).reshape(len(x), -1, groups, x.shape[-1] // groups)
    centred = grouped - grouped.mean((1, 3), keepdims=True)
    return (centred / np.sqrt(grouped.var((1, 3), keepdims=True) + 1e-5)).reshape(
        x.shape
    ) * gamma + beta


def norm_session(shape, domain=OURS, dtype=np.float32, threads=0, **attributes):
    weights = {"gamma": normal(8), "beta": normal(8)}
    node = helper.make_node("GroupNorm", ["x", *weights], ["y"], domain=domain, **attributes)
    inputs, outputs = [value("x", shape, dtype)], [value("y", None, dtype)]
    return load([node], inputs, outputs, weights, threads), *weights.values()


def run_cases(cases, device="cpu"):
    subprocess.run(
        [PREFIX / "bin/opwright", "test", "--host=onnxruntime", f"--device={device}", *cases],
        env=os.environ | {"OPWRIGHT_ONNXRUNTIME": ort.__path__[0]},
        check=True,
    )


def test_every_conformance_case():
    run_cases(ROOT.glob("operators/*/cases/*.json"))


@pytest.mark.skipif(
    "CUDAExecutionProvider" not in ort.get_available_providers()
    or not Path("/dev/nvidiactl").exists(),
    reason="it needs a GPU and the package onnxruntime-gpu",
)
def test_every_conformance_case_in_the_cuda_provider():
    run_cases(ROOT.glob("operators/*/cases/*.json"), "cuda")


def test_residual_block_matches_the_same_block_in_standard_operators():
    weights = {"gamma": normal(16), "beta": normal(16), "w": normal(16, 16, 3, 3) / 12}
    node = helper.make_node
    first, last = {"perm": [0, 3, 1, 2]}, {"perm": [0, 2, 3, 1]}
    fused = [
        node("GroupNorm", ["x", "gamma", "beta"], ["a"], domain=MICROSOFT, groups=4, activation=1),
        node("Transpose", ["a"], ["b"], **first),
        node("Conv", ["b", "w"], ["c"], pads=[1] * 4),
        node("Transpose", ["c"], ["d"], **last),
        node("SkipGroupNorm", ["d", "gamma", "beta", "x"], ["y", "s"], domain=MICROSOFT, groups=4),
    ]
    standard = [
        node("Transpose", ["x"], ["t"], **first),
        node("GroupNormalization", ["t", "gamma", "beta"], ["a"], num_groups=4),
        node("Sigmoid", ["a"], ["gate"]),
        node("Mul", ["a", "gate"], ["b"]),
        node("Conv", ["b", "w"], ["c"], pads=[1] * 4),
        node("Add", ["c", "t"], ["d"]),
        node("GroupNormalization", ["d", "gamma", "beta"], ["e"], num_groups=4),
        node("Transpose", ["e"], ["y"], **last),
        node("Transpose", ["d"], ["s"], **last),
    ]
    ports = [value("x", ["N", "H", "W", 16])], [value("y", None), value("s", None)]
    ours, theirs = load(fused, *ports, weights), load(standard, *ports, weights)
    for shape in [(2, 9, 7, 16), (1, 64, 64, 16), (2, 9, 7, 16)]:
        feed = {"x": normal(*shape)}
        np.testing.assert_allclose(ours.run(None, feed), theirs.run(None, feed), 1e-4, 1e-4)


@pytest.mark.parametrize("domain", [OURS, MICROSOFT])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-5), (np.float16, 2e-3)])
def test_group_norm(domain, dtype, tolerance):
    session, gamma, beta = norm_session(["N", "H", "W", 8], domain, dtype, groups=2, activation=0)
    x = normal(2, 5, 3, 8, dtype=dtype)
    (y,) = session.run(None, {"x": x})
    assert y.dtype == dtype
    np.testing.assert_allclose(y, group_norm(x, 2, gamma, beta), tolerance, tolerance)
    assert session.run(None, {"x": x[:0]})[0].shape == (0, 5, 3, 8)


@pytest.mark.parametrize("outputs", [["y"], ["y", ""], ["y", "s"]])
@pytest.mark.parametrize("bias", [[], [""], ["bias"]])
def test_optional_tensors(outputs, bias):
    weights = {"gamma": normal(8), "beta": normal(8), "skip": normal(2, 8)}
    weights |= {name: normal(8) for name in bias if name}
    inputs = ["x", "gamma", "beta", "skip", *bias]
    node = helper.make_node("SkipGroupNorm", inputs, outputs, domain=OURS, groups=4)
    named = [value(name, None) for name in outputs if name]
    x = normal(2, 3, 5, 8)
    results = load([node], [value("x", x.shape)], named, weights).run(None, {"x": x})
    total = np.float64(x) + weights["skip"][:, None, None] + weights.get("bias", 0)
    expected = [group_norm(total, 4, weights["gamma"], weights["beta"]), total]
    np.testing.assert_allclose(results, expected[: len(named)], 1e-5, 1e-5)


@pytest.mark.parametrize("reduction", ["add", "mul", "min", "max"])
@pytest.mark.parametrize("name", ["ScatterElements", "ScatterElements_opwright"])
def test_scatter_matches_the_runtimes_own_and_spares_data_that_is_used_again(name, reduction):
    def run(domain, name):
        attributes = {"domain": domain, "axis": 1, "reduction": reduction}
        nodes = [
            helper.make_node("Neg", ["data"], ["a"]),
            helper.make_node(name, ["a", "indices", "updates"], ["b"], **attributes),
            helper.make_node(name, ["b", "indices", "updates"], ["c"], **attributes),
            helper.make_node("Sub", ["c", "a"], ["y"]),
        ]
        inputs = [value(name, array.shape, array.dtype) for name, array in feed.items()]
        return load(nodes, inputs, [value("y", None)]).run(None, feed)

    feed = {
        "data": normal(6, 9),
        "indices": RANDOM.integers(-9, 9, (6, 20)),
        "updates": normal(6, 20),
    }
    np.testing.assert_allclose(run(OURS, name), run("", "ScatterElements"), 1e-5, 1e-5)


def test_a_bad_index_fails_one_run_only():
    node = helper.make_node("ScatterElements", ["data", "i", "updates"], ["y"], domain=OURS)
    weights = {"data": np.float32([1, 2]), "updates": np.float32([5])}
    session = load([node], [value("i", [1], np.int64)], [value("y", None)], weights)
    with pytest.raises(Exception, match="indices"):
        session.run(None, {"i": np.int64([2])})
    assert session.run(None, {"i": np.int64([1])})[0].tolist() == [1, 5]


def crop_session(image_shape):
    nodes = [
        helper.make_node(
            "CropAndResizeDynamic", ["x", "rois"], ["y"], domain=OURS, crop_height=2, crop_width=3
        ),
        helper.make_node("Shape", ["y"], ["shape"]),
    ]
    inputs = [value("x", image_shape), value("rois", ["N", "B", 4])]
    return load(nodes, inputs, [value("y", None), value("shape", None, np.int64)])


def test_shapes_are_inferred_with_their_names():
    assert crop_session(["N", 5, "H", "W"]).get_outputs()[0].shape == ["N", "B", 5, 2, 3]


@pytest.mark.parametrize("declared", [None, [None] * 4, ["N", 1, 2, 2]])
def test_a_later_shape_node_is_right_whatever_is_known(declared):
    feed = {"x": np.float32([[[[1, 2], [3, 4]]]]), "rois": np.float32([[[0, 0, 1, 1]]])}
    y, shape = crop_session(declared).run(None, feed)
    assert y.ravel().tolist() == [1, 1.5, 2, 3, 3.5, 4]
    assert shape.tolist() == [1, 1, 1, 2, 3]


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [({}, "groups"), ({"groups": "many"}, "groups"), ({"groups": 2, "epsilon": -1.0}, "epsilon")],
)
def test_bad_attributes_are_refused_when_the_model_loads(attributes, cause):
    with pytest.raises(Exception, match=f"GroupNorm: .*{cause}"):
        norm_session(["N", 8], **attributes)


def test_a_broken_rule_is_named():
    session, _, _ = norm_session(["N", 8], groups=3)
    with pytest.raises(Exception, match="C % groups == 0"):
        session.run(None, {"x": normal(1, 8)})


@pytest.mark.parametrize("threads", [1, 3])
def test_concurrent_runs_of_many_shapes_give_the_same_bits(threads):
    session, gamma, beta = norm_session(["N", "L", 8], threads=threads, groups=4)
    gc.collect()  # The session outlives the options that loaded the library.
    inputs = [normal(2, length, 8) for length in [*range(2, 200), 100_000]]
    alone = [session.run(None, {"x": x})[0] for x in inputs]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda x: session.run(None, {"x": x})[0], inputs))
    for x, y, again in zip(inputs, alone, together, strict=True):
        np.testing.assert_allclose(y, group_norm(x, 4, gamma, beta), 1e-5, 1e-5)
        np.testing.assert_array_equal(y, again)


def test_the_runtime_can_fuse_a_model_beside_the_library():
    weights = {"gamma": normal(8), "beta": normal(8)}
    nodes = [
        helper.make_node("GroupNorm", ["x", *weights], ["y"], domain=OURS, groups=2),
        helper.make_node("Sigmoid", ["y"], ["gate"]),
        helper.make_node("Mul", ["y", "gate"], ["z"]),
    ]
    session = load(nodes, [value("x", [1, 3, 8])], [value("z", None)], weights)
    x = normal(1, 3, 8)
    (z,) = session.run(None, {"x": x})
    y = group_norm(x, 2, *weights.values())
    np.testing.assert_allclose(z, y / (1 + np.exp(-y)), atol=1e-5)


def test_a_model_with_none_of_our_operators_loads_beside_the_library():
    nodes = [helper.make_node("Sigmoid", ["x"], ["s"]), helper.make_node("Mul", ["x", "s"], ["y"])]
    x = normal(4)
    (y,) = load(nodes, [value("x", [4])], [value("y", [4])]).run(None, {"x": x})
    np.testing.assert_allclose(y, x / (1 + np.exp(-x)), atol=1e-6)


def test_a_setting_that_is_neither_on_nor_off_is_refused():
    options = ort.SessionOptions()
    options.add_session_config_entry("opwright.microsoft_domain", "true")
    with pytest.raises(Exception, match="opwright.microsoft_domain must be 0 or 1"):
        options.register_custom_ops_library(str(PREFIX / "lib/libopwright_onnxruntime.so"))
