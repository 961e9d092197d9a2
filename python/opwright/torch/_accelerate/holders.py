"""Finds the modules in whatever `accelerate` is given."""

import collections
import inspect
import types
from collections.abc import Iterable, Mapping

import torch

# Enough for an object that holds a list of pipelines, and too little to wander through a program.
_DEEPEST = 4


def held_modules(holder: object) -> dict[str, torch.nn.Module]:
    """The outermost ones, by their dotted paths. A module holds itself, under an empty path."""
    found = {}
    seen = {id(holder)}
    queue = collections.deque([(holder, list[str]())])
    while queue:
        item, path = queue.popleft()
        if isinstance(item, torch.nn.Module):
            found[".".join(path)] = item
        elif len(path) < _DEEPEST:
            for name, part in _parts(item):
                if id(part) not in seen:
                    seen.add(id(part))
                    queue.append((part, [*path, str(name)]))
    if not found:
        raise TypeError(
            "expected a torch.nn.Module or an object that holds one, but got"
            f" {type(holder).__name__}"
        )
    return found


def _parts(item: object) -> Iterable[tuple[object, object]]:
    if inspect.ismodule(item) or inspect.isclass(item) or inspect.isroutine(item):
        return ()
    if isinstance(item, dict | types.MappingProxyType | collections.UserDict):
        return item.items()
    if isinstance(item, list | tuple | set | frozenset | collections.deque):
        return enumerate(item)
    slots = [
        (name, getattr(item, name, None))
        for kind in type(item).__mro__
        if "__slots__" in vars(kind)
        for name, member in vars(kind).items()
        if inspect.ismemberdescriptor(member)
    ]
    attributes: Mapping[str, object] = getattr(item, "__dict__", {})
    return [*attributes.items(), *slots]
