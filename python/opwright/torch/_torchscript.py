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
    if function.shape_input_types:
        raise ValueError(f"{function.name} has a shape input, so export it with dynamo=True")
    inputs = [*arguments[: start - 1], *_items(arguments[start - 1])]
    while inputs[-1].node().mustBeNone():
        inputs.pop()

    # A list of results is unpacked by the trace's next node, which has their types.
    traced = graph.original_node.output()
    results = [traced] if function.output_count == 1 else list(traced.uses()[0].user.outputs())
    constants = (None,) * start + tuple(
        _constant(function.name, value) for value in arguments[start:]
    )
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
