"""Runs a fake kernel on symbols, and writes what it computes and checks as a spec's expressions."""

import dataclasses
from typing import Any

import sympy
import torch
from torch._dynamo.source import ConstantSource
from torch._library import simple_registry
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv

from opwright.torch._derive.example import Example, as_list

_INFIX = {
    "Mul": "*",
    "FloorDiv": "/",
    "CleanDiv": "/",
    "Mod": "%",
    "PythonMod": "%",
    "And": "and",
    "Or": "or",
}


@dataclasses.dataclass
class Shapes:
    # None for an extent that the spec language cannot say.
    outputs: list[list[str | None]]
    rules: list[str]
    # What the fake kernel checks, and the spec language cannot say.
    lost_rules: list[str]


class _Unsayable(Exception):
    pass


def derive(example: Example) -> Shapes:
    registered = simple_registry.singleton.find(example.overload.name()).fake_impl.kernel
    if registered is not None:
        # The dispatcher would turn each symbol into a number wherever the schema says `int`.
        try:
            return _trace(example, registered.func)
        except Exception:  # It may need the dispatcher, as for a size that depends on data.
            pass
    return _trace(example, example.overload)


def _trace(example: Example, function: Any) -> Shapes:
    environment = ShapeEnv(duck_shape=False, specialize_zero_one=False)
    names: dict[sympy.Symbol, str] = {}

    def symbolic(name: str, value: Any, is_extent: bool = False) -> Any:
        if isinstance(value, torch.Tensor):
            sizes = symbolic(name, list(value.shape), True)
            return torch.empty(sizes, dtype=value.dtype, device=value.device)
        if isinstance(value, list | tuple):
            return [symbolic(f"{name}[{i}]", item, is_extent) for i, item in enumerate(value)]
        if type(value) is not int:
            return value
        source = ConstantSource(f"value{len(names)}")
        symbol = environment.create_symbol(
            value, source, DimDynamic.DYNAMIC, positive=(is_extent and value > 0) or None
        )
        names[symbol] = name
        return environment.create_symintnode(symbol, hint=value, source=source)

    with FakeTensorMode(shape_env=environment):
        given = {name: symbolic(name, value) for name, value in example.arguments.items()}
        parameters = example.overload._schema.arguments
        outputs = as_list(
            function(
                *(given.get(each.name) for each in parameters if not each.kwarg_only),
                **{each.name: given.get(each.name) for each in parameters if each.kwarg_only},
            )
        )

    def extent(size: Any) -> str | None:
        try:
            return _text(size.node.expr, names) if isinstance(size, torch.SymInt) else str(size)
        except _Unsayable:
            return None

    shapes = Shapes([list(map(extent, output.shape)) for output in outputs], [], [])
    for condition in dict.fromkeys(guard.expr for guard in environment.guards):
        if _is_about_layout(condition):
            continue
        try:
            shapes.rules.append(_text(condition, names))
        except _Unsayable:
            shapes.lost_rules.append(
                str(condition.xreplace({s: sympy.Symbol(n) for s, n in names.items()}))
            )
    return shapes


def _is_about_layout(condition: Any) -> bool:
    """PyTorch asks whether an extent is 0 or 1 whenever it works out strides."""
    return (
        isinstance(condition, sympy.Ne) and condition.rhs in (0, 1) and not condition.has(sympy.Add)
    )


def _text(term: Any, names: dict[sympy.Symbol, str]) -> str:
    def operand(part: Any) -> str:
        text = _text(part, names)
        return text if part.is_Atom or type(part).__name__ in ("Min", "Max") else f"({text})"

    kind = type(term).__name__
    if term.is_Integer:
        return str(term)
    if term in names:
        return names[term]
    if term.is_Relational:
        return f"{_text(term.lhs, names)} {term.rel_op} {_text(term.rhs, names)}"
    if kind == "Add":
        parts = sorted(term.as_ordered_terms(), key=lambda part: part.could_extract_minus_sign())
        signed = [("-", -p) if p.could_extract_minus_sign() else ("+", p) for p in parts]
        return " ".join(f"{sign} {_text(part, names)}" for sign, part in signed).removeprefix("+ ")
    if kind in _INFIX:
        return f" {_INFIX[kind]} ".join(map(operand, term.args))
    if kind in ("Min", "Max"):
        first, *rest = (_text(part, names) for part in term.args)
        return "".join(f"{kind.lower()}({part}, " for part in rest) + first + ")" * len(rest)
    if kind in ("Pow", "PowByNatural") and term.args[1].is_Integer and term.args[1] > 0:
        return " * ".join([operand(term.args[0])] * int(term.args[1]))
    raise _Unsayable
