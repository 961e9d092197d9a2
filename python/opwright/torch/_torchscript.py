"""Writes a call as an ONNX node for the TorchScript exporter, `torch.onnx.export(dynamo=False)`."""

from typing import Any

import torch

from opwright.torch._onnx import Node

_SUFFIXES = {int: "i", float: "f", str: "s"}


def register(node: Node, name: str, skipped: int) -> None:
    """For the operator `name`, whose first `skipped` arguments are not the function's."""
    if not hasattr(torch.onnx, "register_custom_op_symbolic"):
        return  # This PyTorch no longer has that exporter.

    def symbolic(graph: Any, *arguments: Any) -> Any:
        return _emit(node, graph, arguments[skipped:])

    torch.onnx.register_custom_op_symbolic(name, symbolic, 1)


def _emit(node: Node, graph: Any, arguments: tuple[Any, ...]) -> Any:
    function = node.function
    start = function.input_count
    end = start + len(function.shape_input_types)
    inputs = [*arguments[: start - 1], *_items(arguments[start - 1])]
    for value, dtype in zip(arguments[start:end], function.shape_input_types, strict=True):
        inputs.append(_shape_input(graph, value, dtype))
    while inputs[-1].node().mustBeNone():
        inputs.pop()

    # A list of results is unpacked by the trace's next node, which has their types.
    traced = graph.original_node.output()
    results = [traced] if function.output_count == 1 else list(traced.uses()[0].user.outputs())
    constants = (None,) * end + tuple(_constant(function.name, value) for value in arguments[end:])
    fields = {
        f"{name}_{_SUFFIXES[type(value[0] if isinstance(value, list) else value)]}": value
        for name, value in node.fields(constants, len(results)).items()
        if value != []
    }
    made = graph.op(node.qualified_name, *inputs, outputs=len(results), **fields)
    outputs = [made] if len(results) == 1 else made
    for output, result in zip(outputs, results, strict=True):
        # The traced extents may not hold for other inputs, but the type and the rank do.
        output.setType(result.type().with_sizes([None] * result.type().dim()))
    return made if function.output_count == 1 else graph.op("prim::ListConstruct", *outputs)


def _items(value: Any) -> list[Any]:
    return list(value.node().inputs()) if value.node().kind() == "prim::ListConstruct" else [value]


def _shape_input(graph: Any, value: Any, dtype: str) -> Any:
    if value.node().kind() == "prim::ListConstruct":
        one = graph.op("Constant", value_t=torch.tensor([1]))
        value = graph.op("Concat", *(graph.op("Reshape", x, one) for x in _items(value)), axis_i=0)
    return graph.op("Cast", value, to_i=getattr(torch.onnx.TensorProtoDataType, dtype.upper()))


def _constant(operator: str, value: Any) -> Any:
    source = value.node()
    if source.mustBeNone():
        return None
    if source.kind() == "prim::ListConstruct":
        return [_constant(operator, item) for item in source.inputs()]
    if source.kind() not in ("onnx::Constant", "prim::Constant"):
        raise ValueError(f"{operator}: a node's attributes must be constants")
    if source.kindOf("value") == "s":
        return source.s("value")
    constant = source.t("value") if source.kindOf("value") == "t" else value.toIValue()
    return (
        constant.tolist() if isinstance(constant, torch.Tensor) and constant.ndim < 2 else constant
    )
