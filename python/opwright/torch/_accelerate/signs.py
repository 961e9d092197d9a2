"""Tells, without running it, whether a module's own code may call what a pattern replaces.

It follows the names in `forward` to the functions that they stand for. A false alarm only costs a
trace, since what is rewritten is decided on the graph.
"""

import dataclasses
import dis
import functools
import inspect
import itertools
import sys
import types
from collections.abc import Callable, Iterable, Iterator, Sequence

import torch
from torch import Tensor, nn

# A weak sign counts only beside one of these.
CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d, torch.conv1d, torch.conv2d, torch.conv3d)
_UNSEARCHED_PACKAGES = {"torch", "numpy", "opwright", *sys.stdlib_module_names}


@dataclasses.dataclass(frozen=True)
class Together:
    """A sign that takes one of each of two kinds, which are common by themselves."""

    first: Sequence[object]
    second: Sequence[object]


def has_sign(signs: Sequence[object], has_any: Callable[[Sequence[object]], bool]) -> bool:
    pairs = [sign for sign in signs if isinstance(sign, Together)]
    return has_any(signs) or any(has_any(pair.first) and has_any(pair.second) for pair in pairs)


class Search:
    """Remembers what it has read, so it serves one model."""

    def __init__(self, signs: Sequence[object]) -> None:
        self._signs = signs
        self._classes = tuple(sign for sign in signs if isinstance(sign, type))
        self._verdicts: dict[tuple[object, ...], bool] = {}

    def has_own_sign(self, module: nn.Module) -> bool:
        if isinstance(module, self._classes):
            return True
        attached = [part for part in vars(module).values() if _is_helper(part)]
        key = (type(module), *(type(part) if _is_object(part) else id(part) for part in attached))
        if key not in self._verdicts:
            starts = [*_methods(type(module), ["forward"]), *attached]
            reaches = functools.partial(_reaches_sign, starts, type(module))
            self._verdicts[key] = has_sign(self._signs, reaches)
        return self._verdicts[key]


def _is_helper(part: object) -> bool:
    return callable(part) and not isinstance(part, nn.Module)


def _is_object(part: object) -> bool:
    return not (inspect.isroutine(part) or isinstance(part, type | functools.partial))


def _reaches_sign(starts: list[object], owner: type, signs: Sequence[object]) -> bool:
    names = {getattr(sign, "__name__", "") for sign in signs}
    seen: dict[int, object] = {}
    pending = [(start, owner) for start in starts]
    while pending:
        item, owner = pending.pop()
        if id(item) in seen:
            continue
        seen[id(item)] = item
        if any(item is sign for sign in signs):
            return True
        if isinstance(item, types.MethodType | staticmethod | classmethod):
            pending.append((item.__func__, owner))
        elif isinstance(item, functools.partial):
            pending += [(part, owner) for part in (item.func, *item.args) if _is_helper(part)]
        elif isinstance(item, types.FunctionType):
            pending += [(part, owner) for part in _enclosed(item) if _is_helper(part)]
            if _is_searched(item.__globals__.get("__name__")):
                if any(_names_a_sign(code, names) for code in _code_in(item.__code__)):
                    return True
                pending += [(part, owner) for part in _named_by(item, owner) if _is_helper(part)]
        elif isinstance(item, type):
            pending += [(part, item) for part in _methods(item, ["forward", "__call__"])]
        else:
            pending += [(part, type(item)) for part in _methods(type(item), ["__call__"])]
    return False


def _is_searched(module_name: object) -> bool:
    return str(module_name).partition(".")[0] not in _UNSEARCHED_PACKAGES


def _methods(kind: type, names: Iterable[str]) -> list[object]:
    """Those that are overridden too, for `super()`."""
    return [vars(base)[name] for name in names for base in kind.__mro__ if name in vars(base)]


def _enclosed(function: types.FunctionType) -> Iterator[object]:
    yield from function.__defaults__ or ()
    yield from (function.__kwdefaults__ or {}).values()
    for cell in function.__closure__ or ():
        if cell != types.CellType():  # Reading an empty one is an error.
            yield cell.cell_contents


def _named_by(function: types.FunctionType, owner: type) -> list[object]:
    """What its names may stand for: globals, methods, and members of the modules that it names."""
    names = {name for code in _code_in(function.__code__) for name in code.co_names}
    found = [function.__globals__[name] for name in names & function.__globals__.keys()]
    found += _enclosed(function)
    opened = set()
    for item in found:  # It grows, to follow a.b.c.
        if isinstance(item, types.ModuleType | type) and id(item) not in opened:
            opened.add(id(item))
            if _is_searched(item.__module__ if isinstance(item, type) else item.__name__):
                found += [vars(item)[name] for name in names & vars(item).keys()]
    return [*found, *_methods(owner, names)]


def _code_in(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _code_in(constant)


def _names_a_sign(code: types.CodeType, names: set[str]) -> bool:
    """`F.group_norm` and `out.index_add_` do. `self.group_norm` is a module, or often None."""
    if names.isdisjoint(code.co_names):
        return False
    parameters = code.co_varnames[: code.co_argcount]
    return any(
        _last(receiver.argval) not in (("self",) if hasattr(Tensor, use.argval) else parameters)
        for receiver, use in itertools.pairwise(dis.get_instructions(code))
        if use.opcode in dis.hasname and use.argval in names
    )


def _last(operand: object) -> object:
    """From Python 3.13, one instruction may load two variables."""
    return operand[-1] if isinstance(operand, tuple) and operand else operand
