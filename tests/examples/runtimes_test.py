"""The examples, built in $OPWRIGHT_EXAMPLES, against ONNX Runtime's and PyTorch's own operators."""

import os
from pathlib import Path

import numpy as np
import onnxruntime as ort
import opwright
import opwright.torch
import pytest
import torch
from onnx import helper

BUILD = Path(os.environ["OPWRIGHT_EXAMPLES"])
NAMES = ["conv2d", "snake"]
DEVICES = ["cpu"] + ["cuda"] * torch.cuda.is_available()
RANDOM = np.random.default_rng(0)
CONVOLUTION = {"dilations": [1, 2], "group": 2, "pads": [1, 2, 1, 2], "strides": [2, 3]}

for name in NAMES:
    opwright.torch.load_library(BUILD / name / f"lib{name}.so")


def normal(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def session_for(model):
    """With opwright's own library and every example's, side by side."""
    options = ort.SessionOptions()
    options.register_custom_ops_library(opwright.onnxruntime_library())
    for name in NAMES:
        options.register_custom_ops_library(str(BUILD / name / f"lib{name}_onnxruntime.so"))
    return ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def run_node(op, domain, arrays, **attributes):
    """Returns the output, and the shape that was inferred for it with a dynamic first extent."""
    feed = {f"input{i}": array for i, array in enumerate(arrays)}
    inputs = [
        helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(array.dtype), [name, *array.shape[1:]]
        )
        for name, array in feed.items()
    ]
    node = helper.make_node(op, list(feed), ["y"], domain=domain, **attributes)
    output = helper.make_tensor_value_info("y", inputs[0].type.tensor_type.elem_type, None)
    opsets = [helper.make_opsetid(domain, 1 if domain else 21)]
    graph = helper.make_graph([node], "node", inputs, [output])
    session = session_for(helper.make_model(graph, opset_imports=opsets, ir_version=10))
    return session.run(None, feed)[0], session.get_outputs()[0].shape


def test_snake_in_onnxruntime():
    x = normal(300, 1000)
    y, _ = run_node("Snake", "snake", [x])
    np.testing.assert_allclose(y, x + np.sin(1.5 * np.float64(x)) ** 2 / 1.5, 1e-5, 1e-5)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_snake_in_pytorch(device, dtype):
    x = torch.from_numpy(normal(300, 1000)).to(device, dtype)
    expected = x.double() + torch.sin(2 * x.double()) ** 2 / 2
    torch.testing.assert_close(torch.ops.snake.Snake(x, 2.0), expected.to(dtype))
    assert torch.ops.snake.Snake(x[:0]).shape == (0, 1000)


@pytest.mark.parametrize("bias", [[], [normal(6)]])
def test_convolution_matches_onnxruntimes_own(bias):
    arrays = [normal(2, 4, 11, 13), normal(6, 2, 3, 2), *bias]
    ours, inferred = run_node("Conv2d", "conv2d", arrays, **CONVOLUTION)
    theirs, _ = run_node("Conv", "", arrays, **CONVOLUTION)
    np.testing.assert_allclose(ours, theirs, 1e-5, 1e-5)
    assert inferred == ["input0", "input1", *theirs.shape[2:]]


@pytest.mark.parametrize("device", DEVICES)
def test_convolution_matches_pytorchs_own_with_dynamic_shapes(device):
    def convolve(x):
        return torch.ops.conv2d.Conv2d(x, weight, bias, **CONVOLUTION)

    weight, bias = (torch.from_numpy(normal(*shape)).to(device) for shape in [(6, 2, 3, 2), (6,)])
    compiled = torch.compile(convolve, fullgraph=True, dynamic=True, backend="aot_eager")
    for shape in [(2, 4, 11, 13), (3, 4, 20, 9)]:
        x = torch.from_numpy(normal(*shape)).to(device)
        wide = (tensor.double() for tensor in (x, weight, bias))
        expected = torch.nn.functional.conv2d(*wide, (2, 3), (1, 2), (1, 2), 2).float()
        torch.testing.assert_close(convolve(x), expected)
        torch.testing.assert_close(compiled(x), expected)
    torch.library.opcheck(torch.ops.conv2d.Conv2d, (x, weight, bias), CONVOLUTION)
