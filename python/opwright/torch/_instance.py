"""PyTorch has no nodes, so a module owns what an operator makes once."""

import uuid
from typing import Any

import torch

from opwright.torch._register import instance_kernels


class Instance(torch.nn.Module):
    """An operator with fixed attributes, as `Instance(torch.ops.linear.Linear, weights=w)`.

    Call it with the operator's inputs and shape inputs. What the operator makes of the attributes,
    such as weights on a GPU, is made at the first call on each device and freed with the module.
    The attributes are copied, and are neither parameters nor buffers.
    """

    def __init__(self, operator: Any, /, **attributes: Any) -> None:
        super().__init__()
        schema = getattr(operator, "default", operator)._schema
        if schema.name not in instance_kernels:
            raise ValueError(
                f"{schema.name} is not an operator of opwright's or of a loaded library"
            )
        function = instance_kernels[schema.name].function
        self.operator_name: str = schema.name
        self._input_count = function.input_count + len(function.shape_input_types)
        parameters = schema.arguments[self._input_count :]
        names = [parameter.name for parameter in parameters]
        if unknown := attributes.keys() - set(names):
            raise TypeError(f"{function.name} has no attribute {min(unknown)!r}; it has {names}")
        for parameter in parameters:
            if parameter.name not in attributes and not parameter.has_default_value():
                raise TypeError(f"{function.name}: attribute {parameter.name!r} is required")
        self._attributes = tuple(_frozen(attributes.get(name)) for name in names)
        # Its value is unique, so that no compiler merges the owners of two instances.
        self._owner = torch.tensor(list(uuid.uuid4().bytes), dtype=torch.uint8, device="cpu")

    def forward(self, *inputs: Any) -> Any:
        if len(inputs) > self._input_count:
            raise TypeError(
                f"{self.operator_name} takes {self._input_count} inputs, not {len(inputs)}"
            )
        left_out = [None] * (self._input_count - len(inputs))
        arguments = (*inputs, *left_out, *self._attributes)
        kernels = instance_kernels[self.operator_name]
        if torch.compiler.is_exporting() and torch.onnx.is_in_onnx_export():
            # By the time that the exporter reaches the operator itself, the weights are fake.
            return kernels.export_to_onnx(arguments)
        return kernels.overload(self._owner, *arguments)

    def extra_repr(self) -> str:
        return self.operator_name


def _frozen(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return value.detach().to("cpu", copy=True)
    return list(value) if isinstance(value, list | tuple) else value
