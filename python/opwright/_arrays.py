"""What the typed functions need of an array library, and that for NumPy and CuPy."""

import abc
import functools
import importlib
import sys
from typing import Any, Protocol, TypeVar

from opwright import _lazy, _native

_FUNCTIONS = {function.name: function for function in _native.builtin_functions()}


class Array(Protocol):
    """A NumPy, PyTorch or CuPy array."""

    @property
    def shape(self) -> tuple[int, ...]: ...


ArrayT = TypeVar("ArrayT", bound=Array)


class Arrays(Protocol):
    def adopt(self, array: Any) -> Any:
        """`array` as this library's kind, in the same memory if it can be."""

    def broadcast(self, array: Any, shape: tuple[int, ...]) -> Any:
        """A view of an adopted array."""

    def call(self, name: str, *arguments: Any) -> Any:
        """Runs a built-in operator, with the arguments of a `_native.Function`."""


def arrays_like(array: object) -> Arrays:
    """Imports no library but the one that `array` belongs to."""
    if hasattr(array, "__torch_function__"):
        tensors: Arrays = _lazy.tensors
        return tensors
    for kind in (_NumPy, _CuPy):
        module = sys.modules.get(kind.module_name)
        if module is not None and isinstance(array, module.ndarray):
            return _instance_of(kind)
    raise TypeError(f"expected a NumPy, PyTorch or CuPy array, but got {type(array).__name__}")


def refuse_mask(array: object) -> None:
    """Any conversion would drop the mask, and the values under it would count."""
    if (masks := sys.modules.get("numpy.ma")) and isinstance(array, masks.MaskedArray):
        raise TypeError("opwright takes no masked arrays; choose their values with .filled()")


class _NumPyLike(abc.ABC):
    """Its subclasses also have the methods that `_native.NumPyLike` calls."""

    module_name: str

    def __init__(self) -> None:
        self.module = importlib.import_module(self.module_name)
        self.native = _native.NumPyLike(self)

    def adopt(self, array: Any) -> Any:
        refuse_mask(array)
        return self.module.asarray(array)

    def broadcast(self, array: Any, shape: tuple[int, ...]) -> Any:
        return self.module.broadcast_to(array, shape)

    def call(self, name: str, *arguments: Any) -> Any:
        return _FUNCTIONS[name].run(self.native, arguments)

    @abc.abstractmethod
    def export(self, array: Any) -> Any:
        """`array` as something that has DLPack."""

    @abc.abstractmethod
    def empty(self, shape: list[int], dtype: str, strides: list[int], size: int) -> Any:
        """Strides and size are in bytes."""


class _NumPy(_NumPyLike):
    module_name = "numpy"

    def adopt(self, array: Any) -> Any:
        array = super().adopt(array)
        if array.flags.aligned and array.dtype.isnative:
            return array
        return array.astype(array.dtype.newbyteorder("="))

    def export(self, array: Any) -> Any:
        return array

    def empty(self, shape: list[int], dtype: str, strides: list[int], size: int) -> Any:
        return self.module.ndarray(shape, dtype, strides=strides if size else None)


class _CuPy(_NumPyLike):
    module_name = "cupy"

    def adopt(self, array: Any) -> Any:
        """An array on the CPU stays there, so that the call is refused and not silently slow."""
        return array if type(array).__module__ == "numpy" else super().adopt(array)

    def call(self, name: str, *arguments: Any) -> Any:
        with arguments[0].device:
            return super().call(name, *arguments)

    def export(self, array: Any) -> Any:
        if not isinstance(array, self.module.ndarray):
            return array
        return array.__dlpack__(stream=-1)  # No wait: the kernel runs on CuPy's own stream.

    def empty(self, shape: list[int], dtype: str, strides: list[int], size: int) -> Any:
        memory = self.module.cuda.alloc(size)
        return self.module.ndarray(shape, dtype, memory, strides if size else None)

    def current_stream(self) -> int:
        return int(self.module.cuda.get_current_stream().ptr)


@functools.cache
def _instance_of(kind: type[_NumPyLike]) -> Arrays:
    return kind()
