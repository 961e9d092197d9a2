"""Writes a call as the ONNX node that the operator's plugins answer to."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import torch

from opwright import _native


@dataclasses.dataclass
class Node:
    function: _native.Function
    library: _native.TorchTensors
    domain: str
    plugin_namespace: str

    @property
    def qualified_name(self) -> str:
        return f"{self.domain}::{self.function.node_name}"

    def fields(self, arguments: tuple[Any, ...], outputs: int) -> dict[str, Any]:
        """Every attribute that TensorRT's parser looks for."""
        fields = self.function.plugin_fields(self.library, arguments, outputs)
        if count := len(self.function.shape_input_types):
            start = self.function.input_count
            fields["tensorrt_plugin_shape_input_indices"] = list(range(start, start + count))
        return {
            **fields,
            "plugin_version": self.function.version,
            "plugin_namespace": self.plugin_namespace,
        }

    def emit(self, inputs: list[Any], arguments: tuple[Any, ...]) -> Sequence[torch.Tensor]:
        """`inputs` are the tensors among `arguments`, with the parts of a variadic one."""
        start = self.function.input_count
        if any(
            isinstance(value, torch.Tensor) and type(value) is not torch.Tensor
            for value in arguments[start:]
        ):
            raise ValueError(
                f"{self.function.name}: a node's attributes must be constants; call it through"
                " opwright.torch.Instance"
            )
        inputs = [*inputs, *map(_as_tensor, arguments[start:], self.function.shape_input_types)]
        while inputs[-1] is None:
            inputs = inputs[:-1]
        if not self.function.has_size_outputs:
            return self._emit(inputs, arguments, {}, lambda _, bound: bound)
        # The exporter needs the shapes before the node, and takes a symbol only from a tensor's
        # value. So a first node gives the sizes. It is dropped unless the model computes with one,
        # and its mark keeps it from being merged with the second, whose shapes are the true ones.
        first = self._emit(inputs, arguments, {"opwright_sizes_only": 1}, lambda _, bound: bound)
        return self._emit(inputs, arguments, {}, lambda i, _: _as_size(first[i]))

    def _emit(
        self,
        inputs: list[Any],
        arguments: tuple[Any, ...],
        attributes: dict[str, Any],
        new_size: Callable[[int, Any], Any],
    ) -> Sequence[torch.Tensor]:
        outputs = self.function.infer_outputs(self.library, arguments, new_size)
        results: Sequence[torch.Tensor] = torch.onnx.ops.symbolic_multi_out(
            self.qualified_name,
            inputs,
            {**self.fields(arguments, len(outputs)), **attributes},
            dtypes=[dtype for dtype, _, _ in outputs],
            shapes=[sizes for _, sizes, _ in outputs],
            version=1,
        )
        return results


def _as_tensor(values: Any, dtype: str) -> torch.Tensor:
    if isinstance(values, list | tuple):
        return torch.stack([_as_tensor(value, dtype) for value in values])
    return torch.scalar_tensor(values, dtype=getattr(torch, dtype))


def _as_size(scalar: torch.Tensor) -> Any:
    size = scalar.item()
    torch._check(size >= 0)
    return size
