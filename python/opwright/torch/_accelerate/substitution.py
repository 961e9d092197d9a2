"""Replaces single calls in code that runs as it is written, with no trace and no fusion."""

import contextlib
import itertools
import threading
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from opwright.torch._accelerate import internals
from opwright.torch._accelerate.changes import GRADIENT, Account, Site
from opwright.torch._accelerate.graphs.rewrite import Substitute
from opwright.torch._accelerate.patterns import SUBSTITUTES

_NAMES = {each.original.__name__ for each in SUBSTITUTES}


def find(function: object) -> Substitute | None:
    # This sees every call of PyTorch, and few get past their name.
    if getattr(function, "__name__", None) not in _NAMES:
        return None
    return next((each for each in SUBSTITUTES if each.original == function), None)


def call(
    substitute: Substitute, function: Callable[..., Any], args: Any, kwargs: Any
) -> tuple[Any, str | None]:
    """Calls our operator. Or else it calls `function`, and also returns why."""
    tensors = [each for each in (*args, *kwargs.values()) if isinstance(each, torch.Tensor)]
    result: Any
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
        result = GRADIENT
    elif internals.is_transformed():
        result = "a transform is running"
    else:
        result = substitute.call(*args, **kwargs)
    if isinstance(result, str):
        return function(*args, **kwargs), result
    return result, None


class _State(threading.local):
    note: Callable[[str | None, str | None], None] | None = None


_state = _State()


class _Substituting(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if torch.compiler.is_dynamo_compiling() or not _state.note or not (found := find(func)):
            return func(*args, **(kwargs or {}))
        result, left_because = call(found, func, args, kwargs or {})
        _state.note(found.detection, left_because)
        return result


def is_active() -> bool:
    return _state.note is not None


@contextlib.contextmanager
def within(module: torch.nn.Module, account: Account) -> Iterator[None]:
    """Replaces the calls that are made in this context, and puts them down to `module`."""
    norms, detections = itertools.count(), itertools.count()

    def note(detection: str | None, left_because: str | None) -> None:
        site = Site(id(module), next(detections if detection else norms))
        account.note_call(site, detection, left_because)

    outer, _state.note = _state.note, note
    try:
        with contextlib.nullcontext() if outer else _Substituting():
            yield
    finally:
        _state.note = outer
