"""From an ONNX model to an engine to results, on a machine that has TensorRT's builder.

Usage: engine_test.py BUILD_FOLDER. It needs a GPU, and the packages tensorrt, onnx and torch.
"""

import ctypes
import sys
import unittest
from pathlib import Path

SKIPPED = 77

try:
    import tensorrt as trt
    import torch
    from onnx import TensorProto, helper
    from torch.nn import functional
except ImportError as error:
    print(f"Skipped: no engine can be built without the Python package {error.name}")
    sys.exit(SKIPPED)

MAJOR = int(trt.__version__.partition(".")[0])
LIBRARY = Path(sys.argv.pop(1)).resolve() / f"lib/tensorrt-{MAJOR}/libopwright_tensorrt.so"
LOGGER = trt.Logger(trt.Logger.WARNING)
ONNX_TYPES = {
    torch.float32: TensorProto.FLOAT,
    torch.float16: TensorProto.FLOAT16,
    torch.int64: TensorProto.INT64,
}


def random(*shape, dtype=torch.float32):
    return torch.randn(shape, device="cuda").to(dtype)


def build(node, smallest, largest):
    """An engine of one node, whose inputs range between two lists of tensors."""
    ranges = list(zip(node.input, smallest, largest, strict=True))
    inputs = [
        helper.make_tensor_value_info(
            name,
            ONNX_TYPES[low.dtype],
            [a if a == b else None for a, b in zip(low.shape, high.shape, strict=True)],
        )
        for name, low, high in ranges
    ]
    output_type = ONNX_TYPES[smallest[0].dtype]
    outputs = [helper.make_tensor_value_info(name, output_type, None) for name in node.output]
    opsets = [helper.make_opsetid(domain, 1 if domain else 18) for domain in {"", node.domain}]
    model = helper.make_model(
        helper.make_graph([node], "test", inputs, outputs), opset_imports=opsets, ir_version=8
    )

    builder = trt.Builder(LOGGER)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, LOGGER)
    assert parser.parse(model.SerializeToString()), parser.get_error(0)
    profile = builder.create_optimization_profile()
    for name, low, high in ranges:
        profile.set_shape(name, tuple(low.shape), tuple(high.shape), tuple(high.shape))
    config = builder.create_builder_config()
    config.add_optimization_profile(profile)
    serialized = builder.build_serialized_network(network, config)
    assert serialized is not None
    return serialized


class EngineTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        torch.manual_seed(1)
        trt.init_libnvinfer_plugins(LOGGER, "")
        assert trt.get_plugin_registry().load_library(str(LIBRARY))
        assert ctypes.CDLL(str(LIBRARY)).opwright_replace_nvidia_plugins(None) == 0

    def check(self, node, make_inputs, reference, tolerance=1e-5):
        """`make_inputs` takes a size from 1 to 4, and `reference` takes float64 tensors."""
        runtime = trt.Runtime(LOGGER)
        engine = runtime.deserialize_cuda_engine(build(node, make_inputs(1), make_inputs(4)))
        context = engine.create_execution_context()
        for size in (4, 1, 3):
            inputs = make_inputs(size)
            for name, tensor in zip(node.input, inputs, strict=True):
                context.set_input_shape(name, tuple(tensor.shape))
            outputs = [
                inputs[0].new_empty(tuple(context.get_tensor_shape(name))) for name in node.output
            ]
            for name, tensor in zip([*node.input, *node.output], inputs + outputs, strict=True):
                context.set_tensor_address(name, tensor.data_ptr())
            self.assertTrue(context.execute_async_v3(torch.cuda.current_stream().cuda_stream))
            expected = reference(*(x.double() if x.is_floating_point() else x for x in inputs))
            for got, want in zip(outputs, expected, strict=True):
                torch.testing.assert_close(got.double(), want, atol=tolerance, rtol=tolerance)

    def test_microsofts_skip_group_norm_with_its_optional_output(self):
        node = helper.make_node(
            "SkipGroupNorm",
            ["x", "gamma", "beta", "skip"],
            ["y", "s"],
            domain="com.microsoft",
            groups=4,
            activation=1,
            channels_last=0,
            num_outputs=2,
        )

        def make_inputs(size):
            x, skip = (random(size, 12, 8 * size, 8, dtype=torch.float16) for _ in range(2))
            return [x, random(12), random(12), skip]

        def reference(x, gamma, beta, skip):
            total = (x + skip).half().double()
            return [functional.silu(functional.group_norm(total, 4, gamma, beta)), total]

        self.check(node, make_inputs, reference, tolerance=2e-3)

    def test_a_node_in_our_namespace(self):
        node = helper.make_node(
            "CropAndResizeDynamic",
            ["maps", "rois"],
            ["crops"],
            domain="ai.opwright",
            plugin_namespace="opwright",
            crop_height=3,
            crop_width=5,
        )
        whole = torch.tensor([0.0, 0, 1, 1], device="cuda")
        self.check(
            node,
            lambda size: [random(size, 3, 5, 9), whole.repeat(size, 1, 1)],
            lambda maps, _: [maps[:, None, :, ::2, ::2]],
        )

    def test_an_unchanged_model_gets_our_group_norm(self):
        node = helper.make_node(
            "GroupNormalizationPlugin", ["x", "scale", "bias"], ["y"], num_groups=2, eps=1e-3
        )
        # NVIDIA's takes only float32.
        self.check(
            node,
            lambda size: [random(size, 6, 7, 7, dtype=torch.float16), random(6), random(6)],
            lambda x, scale, bias: [functional.group_norm(x, 2, scale, bias, 1e-3)],
            tolerance=2e-3,
        )

    def test_an_unchanged_model_gets_our_scatter(self):
        node = helper.make_node(
            "ScatterElements", ["data", "indices", "updates"], ["y"], axis=1, reduction="add"
        )

        # NVIDIA's does not wrap negative indices.
        def make_inputs(size):
            indices = torch.randint(-9, 9, (size, 20), device="cuda")
            return [random(size, 9), indices, random(size, 20)]

        self.check(node, make_inputs, lambda data, i, values: [data.scatter_add(1, i % 9, values)])


if __name__ == "__main__":
    if MAJOR < 10 or not LIBRARY.exists() or not torch.cuda.is_available():
        print(f"Skipped: this needs a GPU, TensorRT 10 or later, and {LIBRARY}")
        sys.exit(SKIPPED)
    unittest.main()
