"""Replaces single calls in code that runs as it is written, with no trace and no fusion."""

import contextlib
import itertools
import threading
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from opwright.torch._accelerate import internals
from opwright.torch._accelerate.changes import GRADIENT, Account, Norm, Site
from opwright.torch._accelerate.patterns import SUBSTITUTES


def call(function: Callable[..., Any], args: Any, kwargs: Any) -> tuple[Any, Norm]:
    """Calls `function`, which is one of SUBSTITUTES, or our operator in its place."""
    tensors = [each for each in (*args, *kwargs.values()) if isinstance(each, torch.Tensor)]
    result: Any
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
        result = GRADIENT
    elif internals.is_transformed():
        result = "a transform is running"
    else:
        result = SUBSTITUTES[function](*args, **kwargs)
    if isinstance(result, str):
        return function(*args, **kwargs), Norm(left_because=result)
    return result, Norm()


class _State(threading.local):
    note: Callable[[Norm], None] | None = None


_state = _State()


class _Substituting(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if torch.compiler.is_dynamo_compiling() or func not in SUBSTITUTES or not _state.note:
            return func(*args, **(kwargs or {}))
        result, norm = call(func, args, kwargs or {})
        _state.note(norm)
        return result


def is_active() -> bool:
    return _state.note is not None


@contextlib.contextmanager
def within(module: torch.nn.Module, account: Account) -> Iterator[None]:
    """Replaces the calls that are made in this context, and puts them down to `module`."""
    outer, ordinals = _state.note, itertools.count()
    _state.note = lambda norm: account.note_norm(Site(id(module), next(ordinals)), norm)
    try:
        with contextlib.nullcontext() if outer else _Substituting():
            yield
    finally:
        _state.note = outer
