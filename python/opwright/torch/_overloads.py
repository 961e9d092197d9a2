"""An operator's schema, and a call's arguments by the names in it."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch


def overload_of(operator: Any) -> Any:
    """Of `torch.ops.a.b`, of one overload of that, or of a `torch.library.custom_op`."""
    overload = getattr(operator, "_opoverload", operator)
    overload = getattr(overload, "default", overload)
    if not isinstance(overload, torch._ops.OpOverload):
        raise TypeError(f"{operator!r} is not one operator of torch.ops or of torch.library")
    return overload


def by_name(overload: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """In the schema's order, with its defaults."""
    parameters = overload._schema.arguments
    names = [parameter.name for parameter in parameters]
    if len(args) > len(names) or kwargs.keys() - set(names[len(args) :]):
        raise TypeError(f"those are not the arguments of {overload._schema}")
    given = {**dict(zip(names, args, strict=False)), **kwargs}
    for parameter in parameters:
        if parameter.name not in given and not parameter.has_default_value():
            raise TypeError(f"{overload.name()} needs the argument '{parameter.name}'")
    return {each.name: given.get(each.name, each.default_value) for each in parameters}
