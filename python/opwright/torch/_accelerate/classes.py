"""Notices patches of a model's classes. TorchDynamo misses some, and on PyTorch 2.11 nearly all."""

from collections.abc import Iterable

from torch import nn


class Snapshot:
    """The methods of `classes` as they are now."""

    def __init__(self, classes: Iterable[type] = ()) -> None:
        self._classes = frozenset(classes)
        self._methods = self._current_methods()

    def is_outdated(self) -> bool:
        return self._methods != self._current_methods()

    def with_classes_of(self, model: nn.Module) -> "Snapshot":
        """Callable attributes count too, such as the processor of an attention layer."""
        parts = [
            part
            for module in model.modules()
            for part in (module, *filter(callable, vars(module).values()))
        ]
        classes = {base for kind in set(map(type, parts)) for base in kind.__mro__}
        return Snapshot(self._classes.union(filter(_can_be_patched, classes)))

    def _current_methods(self) -> list[object]:
        return [each for kind in self._classes for each in filter(callable, vars(kind).values())]


def _can_be_patched(kind: type) -> bool:
    return kind.__module__ != "builtins" and not kind.__module__.startswith("opwright.")
