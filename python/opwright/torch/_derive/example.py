"""One call of a PyTorch operator, and what varying it shows."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from opwright.torch._overloads import by_name, overload_of


def as_list(result: Any) -> list[Any]:
    return list(result) if isinstance(result, list | tuple) else [result]


@dataclasses.dataclass
class Example:
    overload: Any
    # Those that are None are in `left_out` instead.
    arguments: dict[str, Any]
    left_out: list[str]

    @staticmethod
    def of(operator: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> "Example":
        overload = overload_of(operator)
        schema = overload._schema
        if any(each.alias_info for each in (*schema.arguments, *schema.returns)):
            raise ValueError(f"{schema.name} writes to an input or returns a view, as no node can")
        given = by_name(overload, args, kwargs)
        arguments = {name: value for name, value in given.items() if value is not None}
        return Example(overload, arguments, [name for name in given if name not in arguments])

    @property
    def tensors(self) -> dict[str, torch.Tensor]:
        return {name: x for name, x in self.arguments.items() if isinstance(x, torch.Tensor)}

    @property
    def attributes(self) -> dict[str, Any]:
        return {name: value for name, value in self.arguments.items() if name not in self.tensors}

    def may_be_none(self, name: str) -> bool:
        parameter = next(each for each in self.overload._schema.arguments if each.name == name)
        return isinstance(parameter.type, torch.OptionalType)

    def with_arguments(self, changes: Mapping[str, Any]) -> "Example":
        return dataclasses.replace(self, arguments={**self.arguments, **changes})

    def with_floats_as(self, dtype: torch.dtype, names: Sequence[str]) -> "Example":
        return self.with_arguments({name: self.arguments[name].to(dtype) for name in names})

    @torch.no_grad()
    def run(self) -> list[torch.Tensor]:
        outputs = as_list(self.overload(**self.arguments, **dict.fromkeys(self.left_out)))
        if not all(isinstance(output, torch.Tensor) for output in outputs):
            raise ValueError(f"{self.overload.name()} returns something that is not a tensor")
        return outputs

    def try_to_run(self) -> list[torch.Tensor] | None:
        try:
            outputs: list[torch.Tensor] = self.run()
        except Exception:  # An operator may refuse in any way.
            return None
        return outputs
