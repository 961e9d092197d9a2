"""The spec of a PyTorch operator. It states only what the example and the fake kernel show."""

from typing import Any

import torch

from opwright.torch._derive import shapes
from opwright.torch._derive.example import Example

REFERENCE = "reference.py"

_FLOATS = (torch.float32, torch.float16, torch.bfloat16)
_ATTRIBUTE_TYPES = {bool: "bool", int: "int64", float: "float32", str: "string"}
# A config holds the values of an integer tensor, since few others may be valid.
_MOST_PINNED_VALUES = 4096


def derive(example: Example) -> tuple[dict[str, Any], list[str]]:
    """Also returns notes for its author."""
    if not example.tensors:
        raise ValueError(f"{example.overload.name()} takes no tensor")
    attributes = {name: _attribute(example, name) for name in example.attributes}
    results = example.run()
    derived = shapes.derive(example)
    types = _Types(example, results)

    inputs: dict[str, dict[str, Any]] = {}
    for name, tensor in example.tensors.items():
        inputs[name] = {"type": types.of_input(name), "shape": ["_"] * tensor.ndim}
        if example.may_be_none(name) and _is_needless(example, name, derived):
            inputs[name]["optional"] = True
    for name, attribute in attributes.items():
        value = example.arguments[name]
        if isinstance(value, bool) and not _gives(
            example.with_arguments({name: not value}), derived
        ):
            attribute["values"] = [int(value)]

    notes = [f"From {example.overload.name()}, for the ranks of one call."]
    notes += [f"That call left out '{name}', and so does this spec." for name in example.left_out]
    notes += [f"It also requires {rule}." for rule in derived.lost_rules]
    outputs = {}
    for index, name in enumerate(_output_names(example, len(results))):
        extents = derived.outputs[index]
        outputs[name] = {"type": types.of_output(index), "shape": [each or "_" for each in extents]}
        if None in extents:
            notes.append(
                f"Each '_' in the shape of '{name}' needs a rule, or a size with 'at_most'."
            )

    operator = example.overload.name().partition("::")[2].partition(".")[0]
    document = {
        "name": operator,
        "types": {"T": list(map(_name_of, types.choices))} if types.varying else {},
        "inputs": inputs,
        "outputs": outputs,
        "attributes": attributes,
        "require": derived.rules,
        "tests": {"reference_script": REFERENCE, "configs": {"example": _config(example)}},
    }
    return document, notes


def _name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


class _Types:
    """The tensors of the first float's type vary together, over the types that work."""

    def __init__(self, example: Example, results: list[torch.Tensor]) -> None:
        self._inputs = {name: tensor.dtype for name, tensor in example.tensors.items()}
        first = next((dtype for dtype in self._inputs.values() if dtype.is_floating_point), None)
        self.varying = [name for name, dtype in self._inputs.items() if dtype == first]
        self._outputs = [result.dtype for result in results]
        self.choices = [first] if first else []
        self._follows: list[bool] | None = None
        for dtype in _FLOATS if first else ():
            others = (
                None if dtype == first else example.with_floats_as(dtype, self.varying).try_to_run()
            )
            if others is None or len(others) != len(results):
                continue
            follows = [new.dtype != old for new, old in zip(others, self._outputs, strict=True)]
            is_regular = all(
                (old, new.dtype) == (first, dtype) or old == new.dtype
                for new, old in zip(others, self._outputs, strict=True)
            )
            if is_regular and self._follows in (None, follows):
                self._follows = follows
                self.choices.append(dtype)

    def of_input(self, name: str) -> str:
        return "T" if name in self.varying else _name_of(self._inputs[name])

    def of_output(self, index: int) -> str:
        return "T" if self._follows and self._follows[index] else _name_of(self._outputs[index])


def _attribute(example: Example, name: str) -> dict[str, Any]:
    value = example.arguments[name]
    parameter = next(each for each in example.overload._schema.arguments if each.name == name)
    is_list = isinstance(value, list | tuple)
    kinds = set(map(type, value)) if is_list else {type(value)}
    if "float" in str(parameter.type) or str(parameter.type) == "number":
        kinds = {float}
    if len(kinds) != 1 or not kinds <= _ATTRIBUTE_TYPES.keys():
        raise ValueError(f"a spec cannot describe the argument {name}={value!r}")
    attribute: dict[str, Any] = {"type": _ATTRIBUTE_TYPES[kinds.pop()]}
    if is_list:
        attribute["shape"] = [len(value)]
    if isinstance(value, str):  # Another might lead the fake kernel to other shapes.
        attribute["values"] = [value]
    elif parameter.default_value is not None:
        default = parameter.default_value
        if not is_list or (isinstance(default, list) and len(default) == len(value)):
            attribute["default"] = default
    return attribute


def _gives(example: Example, derived: shapes.Shapes) -> bool:
    try:
        other = shapes.derive(example)
    except Exception:  # A fake kernel may refuse in any way.
        return False
    return other.outputs == derived.outputs and set(other.rules) <= set(derived.rules)


def _is_needless(example: Example, name: str, derived: shapes.Shapes) -> bool:
    without = example.with_arguments({name: None})
    return without.try_to_run() is not None and _gives(without, derived)


def _output_names(example: Example, count: int) -> list[str]:
    names = [each.name for each in example.overload._schema.returns]
    if len(names) != count or not all(names):
        names = ["output"] if count == 1 else [f"output{i}" for i in range(count)]
    return [name + "_" * (name in example.arguments) for name in names]


def _config(example: Example) -> dict[str, Any]:
    inputs: dict[str, dict[str, Any]] = {}
    for name, tensor in example.tensors.items():
        inputs[name] = {"shape": list(tensor.shape)}
        if not tensor.is_floating_point() and 0 < tensor.numel() <= _MOST_PINNED_VALUES:
            inputs[name]["value"] = tensor.flatten().long().tolist()
    return {"inputs": inputs, "attributes": example.attributes}
