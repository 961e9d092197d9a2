"""`optimize --for onnxruntime-cuda`."""

import numpy as np
import onnx
import onnxruntime
import pytest
from support import attributes, for_the_cpu, parse, random_feeds, run

WEIGHTS = {"w": (4, 4, 3, 3), "v": (4, 4, 1, 1), "b": (4,), "c": (4,), "g": (4,)}
CONV = "Conv<pads = [1, 1, 1, 1]>"
NORM = "GroupNormalization<num_groups = 2>"


@pytest.fixture(params=["cpu", "cuda"])
def converted(request, folder):
    """Optimises a model, and holds the result to the original."""
    provider = ("CUDAExecutionProvider", {"prefer_nhwc": "1", "use_tf32": "0"})
    if request.param == "cuda" and provider[0] not in onnxruntime.get_available_providers():
        pytest.skip("it needs onnxruntime-gpu")

    def convert(body, outputs="float[N, C, P, Q] y", **weights):
        text = f"g (float[N, 4, H, W] x) => ({outputs}) {{ {body} }}"
        used = {name: shape for name, shape in WEIGHTS.items() if f", {name}" in body}
        result = folder.optimize(parse(text, 21, **used, **weights), "onnxruntime-cuda")
        onnx.checker.check_model(result.path)
        feeds = random_feeds(result.model, {"N": 3, "H": 5, "W": 6})
        if request.param == "cuda":
            outputs = run(result.path, feeds, providers=[provider])
        else:
            outputs = run(for_the_cpu(result.path), feeds)
        for got, want in zip(outputs, run(result.source, feeds), strict=True):
            np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-4 * np.abs(want).max())
        return result

    return convert


def transposes_of_images(result):
    weights = {tensor.name for tensor in result.model.graph.initializer}
    nodes = [node for node in result.model.graph.node if node.op_type == "Transpose"]
    return sum(node.input[0] not in weights for node in nodes)


def biases_in_convolutions(result):
    return sum(len(node.input) > 2 for node in result.model.graph.node if "Conv" in node.op_type)


def test_a_residual_block_is_transposed_only_at_its_ends(converted):
    result = converted(f"""
        h = {CONV}(x, w, b) n = {NORM}(h, g, c) s = Sigmoid(n) a = Mul(n, s)
        k = {CONV}(a, w, c) shortcut = Conv(x, v, b) total = Add(k, shortcut)
        m = {NORM}(total, g, c) r = Relu(m)
        joined = Concat<axis = -3>(r, total) y = Tanh(joined)""")
    assert result.operators["NhwcConv"] == 3
    assert transposes_of_images(result) == 2
    assert biases_in_convolutions(result) == 0
    assert attributes(result.node("FusedGroupNorm"))["channels_last"] == 1


def test_a_bias_stays_if_anything_else_needs_it(converted):
    result = converted(
        f"h = {CONV}(x, w, b) y = {NORM}(h, g, c)", "float[N, 4, H, W] y, float[N, 4, H, W] h"
    )
    assert biases_in_convolutions(result) == 1
    assert result.operators["our GroupNorm"] == 1


@pytest.mark.parametrize("shape", [(), (1,), (6,), (5, 1), (4, 1, 1), (1, 4, 5, 6), (3, 1, 1, 1)])
def test_arithmetic_broadcasts_as_it_did(converted, shape):
    operand = np.asarray(np.random.default_rng(2).random(shape) + 1, np.float32)
    result = converted(f"h = {CONV}(x, w) d = Div(h, other) y = Conv(d, v)", other=operand)
    assert result.operators["NhwcConv"] == 2
    assert result.node("Div").input[0].startswith("h_nhwc")


def test_other_operators_get_channels_first(converted):
    result = converted(f"""
        h = {CONV}(x, w, b) shape = Shape(h) flat = Flatten(h) soft = Softmax(flat)
        back = Reshape(soft, shape) y = Conv<pads = [1, 0, 0, 1]>(back, w)""")
    assert result.operators["NhwcConv"] == result.operators["Conv"] == 1


@pytest.mark.parametrize(
    ("options", "scale", "is_folded"),
    [
        ('coordinate_transformation_mode = "asymmetric", nearest_mode = "floor"', 2, True),
        ('mode = "nearest"', 2, True),
        ('mode = "nearest"', 3, False),
        ('nearest_mode = "floor"', 2, False),
        ('coordinate_transformation_mode = "align_corners"', 2, False),
        ('mode = "linear"', 2, False),
    ],
)
def test_upsampling(converted, options, scale, is_folded):
    result = converted(
        f'u = Resize<{options}>(x, "", scales) h = {CONV}(u, w, b) y = {NORM}(h, g, c)',
        scales=np.array([1, 1, 2, scale], np.float32),
    )
    assert ("Resize" not in result.operators) == ("ConvTranspose" in result.operators) == is_folded
    assert biases_in_convolutions(result) == 0
