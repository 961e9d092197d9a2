"""Runs the model commands as a user does. The onnx and onnxruntime packages are the judges."""

import collections
import copy
import dataclasses
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

BUILD = Path(os.environ["OPWRIGHT_PREFIX"]).resolve()
LIBRARY = BUILD / "lib/libopwright_onnxruntime.so"
DOMAINS = ("com.microsoft", "ai.opwright", "mine", "local")


def parse(text, opset=18, **weights):
    """A weight is an array, or the shape of a random one."""
    imports = ", ".join(f'"{domain}": 1' for domain in DOMAINS if f"{domain}." in text)
    header = f'<ir_version: 10, opset_import: ["": {opset}{imports and ", "}{imports}]>'
    model = onnx.parser.parse_model(header + text)
    random = np.random.default_rng(0)
    for name, weight in weights.items():
        array = random.standard_normal(weight, "f") if isinstance(weight, tuple) else weight
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return model


def model_of(op_type, feeds, inputs=None, outputs=("y",), domain="", opset=19, **fields):
    """A model of one node, with the types and shapes of `feeds`."""
    node = onnx.helper.make_node(op_type, inputs or list(feeds), outputs, domain=domain, **fields)
    declared = [
        onnx.helper.make_tensor_value_info(
            name, onnx.helper.np_dtype_to_tensor_dtype(value.dtype), value.shape
        )
        for name, value in feeds.items()
    ]
    graph = onnx.helper.make_graph(
        [node], "g", declared, [onnx.ValueInfoProto(name=y) for y in outputs]
    )
    opsets = [
        onnx.helper.make_opsetid(*each)
        for each in ({"": opset} | {domain: 1 if domain else opset}).items()
    ]
    return onnx.helper.make_model(graph, opset_imports=opsets, ir_version=10)


def nodes_in(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes_in(attribute.g)


def operators(model):
    """How many there are of each, with "our" before opwright's."""
    nodes = [node for body in (model.graph, *model.functions) for node in nodes_in(body)]
    return collections.Counter(
        ("our " if node.domain == "ai.opwright" else "") + node.op_type for node in nodes
    )


def attributes(node):
    return {item.name: onnx.helper.get_attribute_value(item) for item in node.attribute}


def run(path, feeds, microsoft_domain=False, literally=False, providers=("CPUExecutionProvider",)):
    """`literally` keeps the runtime from acting on declared shapes."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    if literally:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_reuse = False
    if microsoft_domain:
        options.add_session_config_entry("opwright.microsoft_domain", "1")
    options.register_custom_ops_library(str(LIBRARY))
    return onnxruntime.InferenceSession(path, options, providers).run(None, feeds)


def for_the_cpu(path):
    """A copy with a Conv and Transposes for each NhwcConv, which only the CUDA provider has."""
    model, nodes = onnx.load(path), []
    for node in model.graph.node:
        if node.op_type == "NhwcConv":
            for at, name in enumerate(node.input[:2]):
                node.input[at] = f"{node.output[0]}_{at}"
                nodes.append(_transpose(name, node.input[at], [0, 3, 1, 2]))
            result, node.output[0] = node.output[0], f"{node.output[0]}_nchw"
            node.op_type, node.domain = "Conv", ""
            nodes += [node, _transpose(node.output[0], result, [0, 2, 3, 1])]
        else:
            nodes.append(node)
    nodes = [copy.deepcopy(node) for node in nodes]
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    onnx.save(model, path.with_suffix(".cpu.onnx"))
    return path.with_suffix(".cpu.onnx")


def _transpose(source, target, order):
    return onnx.helper.make_node("Transpose", [source], [target], perm=order)


def random_feeds(model, sizes):
    random = np.random.default_rng(1)
    feeds = {}
    for value in model.graph.input:
        tensor = value.type.tensor_type
        shape = [
            dim.dim_value if dim.HasField("dim_value") else sizes[dim.dim_param or "unnamed"]
            for dim in tensor.shape.dim
        ]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        is_float = dtype.kind == "f"
        values = random.standard_normal(shape) if is_float else random.integers(2, size=shape)
        feeds[value.name] = np.asarray(values, dtype)
    return feeds


@dataclasses.dataclass
class Optimized:
    source: Path
    path: Path
    report: str

    @property
    def model(self):
        return onnx.load(self.path, load_external_data=False)

    @property
    def operators(self):
        return operators(self.model)

    def node(self, op_type):
        (node,) = [node for node in nodes_in(self.model.graph) if node.op_type == op_type]
        return node

    def check(self, tolerance=2e-5, feeds=None, **sizes):
        """That it gives what the original does, with the library as it is by default."""
        feeds = random_feeds(self.model, sizes) | (feeds or {})
        original = onnx.load(self.source, load_external_data=False)
        has_microsofts = any(opset.domain == "com.microsoft" for opset in original.opset_import)
        expected = run(self.source, feeds, has_microsofts)
        for got, want in zip(run(self.path, feeds), expected, strict=True):
            np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance, strict=True)


@dataclasses.dataclass
class Folder:
    path: Path

    def opwright(self, *arguments, status=0):
        done = subprocess.run(
            [BUILD / "bin/opwright", *arguments], cwd=self.path, capture_output=True, text=True
        )
        assert status in (None, done.returncode), done.stdout + done.stderr
        return done

    def save(self, model, **options):
        onnx.save(model, self.path / "model.onnx", **options)
        return self.path / "model.onnx"

    def optimize(self, model, runtime="onnxruntime"):
        source = model if isinstance(model, Path) else self.save(model)
        output = self.path / "fast.onnx"
        report = self.opwright("optimize", source, "-o", output, "--for", runtime).stdout
        return Optimized(source, output, report)
