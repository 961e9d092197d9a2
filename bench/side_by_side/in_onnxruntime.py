"""Each operator as a model of ONNX Runtime's own operators, and as opwright's node."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import opwright
import torch
from onnx import helper, numpy_helper

from . import detection, sessions
from .in_torch import Contestant
from .problems import Tensors, Workload, family


@dataclass
class Graph:
    nodes: list[Any] = field(default_factory=list)
    constants: list[Any] = field(default_factory=list)

    def add(self, op: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> Any:
        """Takes names and constants, and returns the name of each output."""
        made = [f"value_{len(self.nodes)}_{index}" for index in range(outputs)]
        self.nodes.append(helper.make_node(op, list(map(self.name, inputs)), made, **attributes))
        return made[0] if outputs == 1 else made

    def name(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


def as_stored(line: Workload, given: Tensors) -> Tensors:
    """ONNX has no strides, so a channels-last tensor has that shape."""
    moves = line.get("channels_last") and family(line) == "group_norm"
    return {
        name: tensor.movedim(1, -1) if moves and tensor.ndim > 2 else tensor
        for name, tensor in given.items()
    }


def group_norm(graph: Graph, line: Workload, given: dict[str, Any]) -> list[str]:
    """As PyTorch's exporters write it."""
    x, shape = "x", line["nchw"]
    spatial = list(range(1, len(shape) - 1))
    along_channels = [-1, *[1] * len(spatial)]
    is_last = line.get("channels_last")
    if "skip" in given:
        x = graph.add("Add", x, "skip")
    if "bias" in given:
        x = graph.add("Add", x, "bias" if is_last else graph.add("Reshape", "bias", along_channels))
    y = graph.add("Transpose", x, perm=[0, len(shape) - 1, *spatial]) if is_last else x
    ones = np.ones(line["groups"], given["x"].dtype)
    y = graph.add("Reshape", y, [shape[0], line["groups"], -1])
    y = graph.add("Reshape", graph.add("InstanceNormalization", y, ones, 0 * ones), shape)
    y = graph.add("Mul", y, graph.add("Reshape", "gamma", along_channels))
    y = graph.add("Add", y, graph.add("Reshape", "beta", along_channels))
    if line.get("silu"):
        y = graph.add("Mul", y, graph.add("Sigmoid", y))
    if is_last:
        y = graph.add("Transpose", y, perm=[0, *range(2, len(shape)), 1])
    return [y, x] if line.get("sum_output") else [y]


def scatter_attributes(line: Workload) -> dict[str, Any]:
    return {"axis": line["axis"], "reduction": line["reduction"]}


def standard_nodes(graph: Graph, line: Workload, given: dict[str, Any]) -> list[str]:
    if detector := detection.family_of(line):
        return [detector.in_onnx(graph)]
    if family(line) == "group_norm":
        return group_norm(graph, line, given)
    if family(line) == "scatter_elements":
        return [graph.add("ScatterElements", *given, **scatter_attributes(line))]
    images, boxes = given["rois"].shape[:2]
    crops = graph.add(
        "CropAndResize",
        "maps",
        graph.add("Reshape", "rois", [-1, 4]),
        np.arange(images, dtype=np.int32).repeat(boxes),
        np.array(line["crop"], np.int32),
        domain="com.microsoft",
    )
    return [graph.add("Reshape", crops, [images, boxes, -1, *line["crop"]])]


def opwright_node(graph: Graph, line: Workload, given: dict[str, Any]) -> list[str]:
    inputs = list(given)
    outputs = 2 if line.get("sum_output") else 1
    if detector := detection.family_of(line):
        op, attributes, outputs = detector.operator, detector.attributes(), detector.output_count
    elif family(line) == "scatter_elements":
        op, attributes = "ScatterElements", scatter_attributes(line)
    elif family(line) == "crop_and_resize":
        op = "CropAndResizeDynamic"
        attributes = dict(zip(("crop_height", "crop_width"), line["crop"], strict=True))
    else:
        op = "SkipGroupNorm" if "skip" in given else "GroupNorm"
        attributes = {
            "groups": line["groups"],
            "activation": int(line.get("silu", False)),
            "channels_last": int(line.get("channels_last", False)),
        }
        if line.get("skip", "full") != "full":
            inputs[3] = graph.add("Reshape", "skip", line["nchw"][:2])
    made = graph.add(op, *inputs, outputs=outputs, domain="ai.opwright", **attributes)
    return list(made) if outputs > 1 else [made]


def model_of(graph: Graph, given: dict[str, Any], outputs: list[str]) -> bytes:
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
        for name, a in given.items()
    ]
    results = map(helper.make_empty_tensor_value_info, outputs)
    opsets = {"": 19, "com.microsoft": 1, "ai.opwright": 1}
    model = helper.make_model(
        helper.make_graph(graph.nodes, "bench", inputs, list(results), graph.constants),
        opset_imports=[helper.make_opsetid(*opset) for opset in opsets.items()],
        ir_version=10,
    )
    return bytes(model.SerializeToString())


def options_for(is_ours: bool) -> Any:
    options = sessions.session_options()
    options.log_severity_level = 4
    if is_ours:
        options.add_session_config_entry("opwright.microsoft_domain", "1")
        options.register_custom_ops_library(opwright.onnxruntime_library())
    return options


def contestant(line: Workload, first: Tensors, device: str, is_ours: bool) -> Contestant | None:
    """None for what NumPy cannot pass, or where the runtime has no kernel.

    A run returns a function that fetches its outputs.
    """
    is_strided = family(line) != "group_norm" and line.get("channels_last")
    if line.get("dtype") == "bfloat16" or is_strided or line.get("index_layout") == "expanded":
        return None
    graph = Graph()
    given = {name: tensor.cpu().numpy() for name, tensor in as_stored(line, first).items()}
    outputs = (opwright_node if is_ours else standard_nodes)(graph, line, given)
    try:
        session = sessions.start(model_of(graph, given, outputs), options_for(is_ours), device)
        session(as_stored(line, first))
    except Exception:
        if is_ours:
            raise
        return None
    moves = line.get("channels_last")

    def run(tensors: Tensors) -> Any:
        fetch = session(as_stored(line, tensors))
        return lambda: tuple(
            y.movedim(-1, 1) if moves else y for y in map(torch.from_numpy, fetch())
        )

    return run
