"""Makes PyTorch operators of opwright's, from their specs alone."""

import os
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from torch.autograd import forward_ad

from opwright import _native
from opwright.torch import _onnx, _torchscript
from opwright.torch._gradient import RefusedGradient

_TENSORS = _native.TorchTensors()
_BACKENDS = ("CPU", "CUDA")
_TAGS = (torch.Tag.pt2_compliant_tag, torch.Tag.needs_exact_strides)

_OWN_NAMESPACE = "opwright"

# By namespace, with the file that each came from. One that is dropped takes its operators with it.
_libraries: dict[str, tuple[Path, torch.library.Library]] = {}

# By each operator's qualified name, those of the form of it that `Instance` calls.
instance_kernels: dict[str, "_Kernels"] = {}


def load_library(path: str | os.PathLike[str]) -> None:
    """Registers the operators of a generated project's libNAME.so as `torch.ops.NAME.*`.

    Loading the same file again does nothing.
    """
    file = Path(path).resolve()
    name, functions = _native.load_library(str(file))
    if name not in _libraries:
        _register(file, functions, name)
    elif (first := _libraries[name][0]) != file:
        raise ValueError(f"{file} is named '{name}', as is {first}, which is loaded already")


def _register(file: Path, functions: Iterable[_native.Function], namespace: str) -> dict[str, Any]:
    overloads = {}
    library = torch.library.Library(namespace, "DEF")
    for function in functions:
        name = function.torch_name
        overloads[name] = _define(library, function, _Kernels).overload
        instance_kernels[f"{namespace}::{name}"] = _define(library, function, _InstanceKernels)
    _libraries[namespace] = (file, library)
    return overloads


def _define(
    library: torch.library.Library, function: _native.Function, kind: type["_Kernels"]
) -> "_Kernels":
    schema = function.torch_schema(kind is _InstanceKernels)
    name = schema.partition("(")[0]
    namespace = getattr(torch.ops, library.ns)
    # The library for C++ may have defined it, but cannot follow PyTorch's deterministic switch.
    if not hasattr(namespace, name):
        library.define(schema, tags=_TAGS)
    overload = getattr(namespace, name).default
    if str(overload._schema) != str(torch._C.parse_schema(f"{library.ns}::{schema}")):
        raise ValueError(f"another library has defined {overload._schema}")
    kernels = kind(function, overload)
    for backend in _BACKENDS:
        library.impl(name, kernels.run, backend, allow_override=True)
    library.impl(name, kernels.autograd, "Autograd", with_keyset=True)
    torch.library.register_fake(overload, kernels.fake, lib=library)
    _torchscript.register(kernels.node, f"{library.ns}::{name}", kind.extra_arguments)
    if torch.distributed.is_available():
        from opwright.torch import _sharded

        _sharded.register(library, overload, function, _TENSORS)
    return kernels


def _plain_keys(backend: str) -> Any:
    """The dispatch keys of ordinary tensors, when no mode or transform is active."""
    keys, key = torch._C.DispatchKeySet, torch._C.DispatchKey
    return (keys(getattr(key, backend)) | keys(getattr(key, f"Autograd{backend}"))).raw_repr()


_PLAIN_KEYS = frozenset(map(_plain_keys, _BACKENDS))


def may_have_tangents() -> bool:
    level: int = forward_ad._current_level
    return level >= 0


class _Kernels:
    """What PyTorch's dispatcher calls for one operator."""

    # Those that come before the function's own.
    extra_arguments = 0

    def __init__(self, function: _native.Function, overload: Any) -> None:
        self.function = function
        self.overload = overload
        is_own = overload.namespace == _OWN_NAMESPACE
        self.node = _onnx.Node(
            function,
            _TENSORS,
            "ai.opwright" if is_own else function.domain,
            _OWN_NAMESPACE if is_own else function.namespace,
        )

    def run(self, *arguments: Any) -> Any:
        return self.function.run(_TENSORS, arguments)

    def fake(self, *arguments: Any) -> Any:
        arguments = self._of_function(arguments)
        devices = {tensor.device for tensor in self._inputs(arguments) if tensor is not None}
        if len(devices) != 1:
            names = " and ".join(sorted(map(str, devices)))
            raise ValueError(f"{self.function.name}: the inputs are on {names}, not on one device")
        (device,) = devices
        return self._result(
            torch.empty_permuted(sizes, axes, dtype=dtype, device=device)
            for dtype, sizes, axes in self.function.infer_outputs(_TENSORS, arguments, _new_size)
        )

    def autograd(self, keys: Any, *arguments: Any) -> Any:
        needs_gradient = torch.is_grad_enabled() and torch._C._any_requires_grad(*arguments)
        needs_gradient = needs_gradient or may_have_tangents()
        if not needs_gradient and keys.raw_repr() in _PLAIN_KEYS:
            # A second trip through the dispatcher would end here too, and cost as much again.
            return self.run(*arguments)
        own = self._of_function(arguments)
        if torch.compiler.is_exporting() and torch.onnx.is_in_onnx_export():
            return self.export_to_onnx(own)
        with torch._C._AutoDispatchBelowAutograd():
            result = self.overload.redispatch(keys & torch._C._after_autograd_keyset, *arguments)
        if not needs_gradient:
            return result
        outputs = result if isinstance(result, list) else [result]
        weights = [
            value for value in own[self.function.input_count :] if isinstance(value, torch.Tensor)
        ]
        return self._result(
            RefusedGradient.apply(self.overload.name(), outputs, *self._inputs(own), *weights)
        )

    def export_to_onnx(self, arguments: tuple[Any, ...]) -> Any:
        return self._result(self.node.emit(self._inputs(arguments), arguments))

    def _of_function(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        return arguments[self.extra_arguments :]

    def _inputs(self, arguments: tuple[Any, ...]) -> list[Any]:
        *first, last = arguments[: self.function.input_count]
        return [*first, *last] if isinstance(last, list | tuple) else [*first, last]

    def _result(self, outputs: Iterable[torch.Tensor]) -> Any:
        tensors = list(outputs)
        return tensors[0] if self.function.output_count == 1 else tensors


class _InstanceKernels(_Kernels):
    """The same, after a first argument that owns the node. It lasts as long as that tensor."""

    extra_arguments = 1

    def __init__(self, function: _native.Function, overload: Any) -> None:
        super().__init__(function, overload)
        self.nodes: weakref.WeakKeyDictionary[torch.UntypedStorage, _native.Node] = (
            weakref.WeakKeyDictionary()
        )

    def run(self, *arguments: Any) -> Any:
        owner, own = arguments[0].untyped_storage(), arguments[1:]
        node = self.nodes.get(owner)
        if node is None:
            node = self.nodes.setdefault(owner, _native.Node(self.function, _TENSORS, own))
        return self.function.run(_TENSORS, own, node)


def _new_size(output: int, bound: Any) -> Any:
    return torch.library.get_ctx().new_dynamic_size(max=bound if isinstance(bound, int) else None)


builtin_overloads = _register(Path(_native.__file__), _native.builtin_functions(), _OWN_NAMESPACE)
builtin_shortcuts = {
    function.torch_name: _native.Shortcut(function, _TENSORS, _OWN_NAMESPACE).run
    for function in _native.builtin_functions()
}
