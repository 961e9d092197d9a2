"""Sends the calls of a PyTorch operator to a plugin, so that exporters write the plugin's node."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from opwright.torch._overloads import by_name, overload_of


class _Substitution(TorchFunctionMode):
    def __init__(self, original: Any, plugin: Any) -> None:
        super().__init__()
        self._original = original
        self._plugin = plugin
        self._names = [parameter.name for parameter in plugin._schema.arguments]

    def __torch_function__(
        self,
        function: Any,
        types: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        original = self._original
        if function is not original and function is not original.overloadpacket:
            return function(*args, **(kwargs or {}))
        given = by_name(original, args, kwargs or {})
        for parameter in original._schema.arguments:
            value = given[parameter.name]
            is_default = not isinstance(value, torch.Tensor) and value == parameter.default_value
            if parameter.name not in self._names and not is_default:
                raise ValueError(
                    f"{self._plugin.name()} has nothing named '{parameter.name}', which this call"
                    f" of {original.name()} passes"
                )
        result = self._plugin(*(given.get(name) for name in self._names))
        returns = original._schema.returns
        if isinstance(returns[0].type, torch.ListType):
            return result if isinstance(result, list) else [result]
        return tuple(result) if len(returns) > 1 else result


def use_plugin(operator: Any, plugin: Any) -> TorchFunctionMode:
    """A context in which each call of `operator` goes to `plugin`, an operator of a loaded library.

    Arguments are matched by name. A model that is exported in it has the plugin's node.
    """
    return _Substitution(overload_of(operator), overload_of(plugin))
