"""Takes the calls of a module that would gain, and chooses how each one runs.

The best way is one rewritten graph for the whole call. Where that cannot be, the module runs as it
is written, and the modules inside it choose again. At the bottom, an operator is replaced alone.
"""

import functools
import itertools
import math
import types
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch import nn

from opwright.torch._accelerate import backends, internals, joining, marks, substitution
from opwright.torch._accelerate.changes import GRADIENT, Account, Site
from opwright.torch._accelerate.patterns import NORM_SIGNS, SIGNS, SUBSTITUTED_SIGNS, WEAK_SIGNS
from opwright.torch._accelerate.signs import CONVOLUTIONS, Search
from opwright.torch._accelerate.traces import NO_TRACE, Traces, renamed_copy

# Traced code can name an entry only by a constant.
_by_key: "weakref.WeakValueDictionary[str, Entry]" = weakref.WeakValueDictionary()
_serial_numbers = itertools.count()


def install(model: nn.Module) -> bool:
    """False if nothing in it would gain.

    Any module with a norm in it may be where a call starts, as a VAE's decoder is.
    """
    search, weak_search, convolutions = map(Search, (SIGNS, WEAK_SIGNS, CONVOLUTIONS))
    found: dict[nn.Module, _Contents] = {}

    def visit(module: nn.Module) -> _Contents:
        if module in found or isinstance(module, torch.jit.ScriptModule):
            return found.get(module, _Contents())
        found[module] = _Contents()
        parts = list(map(visit, module.children()))
        depth = max((part.depth for part in parts), default=0)
        convolves = any(part.convolves for part in parts) or convolutions.has_own_sign(module)
        weak_depth = min((part.weak_depth + 1 for part in parts), default=math.inf)
        weak_depth = 0 if weak_search.has_own_sign(module) else weak_depth
        if _can_be_called(module):
            has_own_sign = search.has_own_sign(module)
            if has_own_sign:
                internals.show_route_to_dynamo(module)
            if has_own_sign or depth or (convolves and weak_depth < math.inf):
                is_block = has_own_sign or depth == 1 or (depth == 0 and weak_depth <= 1)
                attach(module, has_own_sign, is_block)
                # What holds a block with a weak sign is no block, as with a block of group norms.
                depth += 1 if has_own_sign or depth else 2
        found[module] = _Contents(depth, convolves, weak_depth)
        return found[module]

    return visit(model).depth > 0


class _Contents(NamedTuple):
    """Of a module and its parts."""

    depth: int = 0  # How many entries deep it is, its own included.
    convolves: bool = False
    weak_depth: float = math.inf  # How far down the nearest weak sign is.


def _can_be_called(module: nn.Module) -> bool:
    """A ModuleList cannot. The wrapper of a compiled module can, but is its compiler's."""
    has_forward = type(module).forward is not nn.Module.forward or "forward" in vars(module)
    return has_forward and not internals.is_compiled_wrapper(module)


def attach(module: nn.Module, has_own_sign: bool, is_block: bool) -> "Entry":
    """Dynamo keeps only a few traces of each piece of code, so each entry gets its own."""
    key = f"Entry{next(_serial_numbers)}"
    kind = type(key, (Entry,), {"__call__": renamed_copy(Entry.__call__)})
    entry: Entry = kind(key, module, has_own_sign, is_block)
    _by_key[key] = entry
    marks.add_entry(module, entry)
    return entry


class Entry:
    """A *block* calls norms itself or has them as its children, so a fusion may lie in its code."""

    def __init__(self, key: str, module: nn.Module, has_own_sign: bool, is_block: bool) -> None:
        self.key = key
        self.module = module
        self.has_own_sign = has_own_sign
        self.is_block = is_block
        self.account = Account()
        self._traces: Traces | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return marks.revive, (self.module, self.has_own_sign, self.is_block)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_dynamo_compiling():
            _join_this_trace(self.key)
            return internals.call_as_written(self.module)(*args, **kwargs)
        module = internals.called_module(self.module)
        if module is not self.module or internals.is_transformed():
            return internals.call_as_written(module)(*args, **kwargs)
        return self._run(args, kwargs)

    @functools.cached_property
    def _may_substitute(self) -> bool:
        """Looking out for what can be replaced without a trace slows every call."""
        return self.has_own_sign and Search(SUBSTITUTED_SIGNS).has_own_sign(self.module)

    def accounts(self) -> list[Account]:
        """Its own, and those of the entries inside it."""
        return [entry.account for entry in map(marks.entry_of, self.module.modules()) if entry]

    @torch.compiler.disable
    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self._traces and (result := self._traces.run_cached(args, kwargs)) is not NO_TRACE:
            return result
        if torch.is_grad_enabled() and self._needs_gradient(args, kwargs):
            return self._run_with_gradient(args, kwargs)
        if type(self.module).forward is nn.GroupNorm.forward or substitution.is_active():
            return self._run_as_written(args, kwargs)  # Alone, a norm has nothing to fuse with.
        if reason := next(_interceptions(self.module), None):
            result = self._run_as_written(args, kwargs)
        else:
            self._traces = self._traces or Traces(self.module, _watcher_of(self), self.is_block)
            result, reason = self._traces.run(args, kwargs, self._run_as_written)
        if reason:
            self.account.note_reason(reason)
        return result

    def _needs_gradient(self, *arguments: Any) -> bool:
        tensors = itertools.chain(self.module.parameters(), internals.leaves(arguments))
        return any(isinstance(tensor, torch.Tensor) and tensor.requires_grad for tensor in tensors)

    @functools.cached_property
    def _calls_a_norm(self) -> bool:
        return self.has_own_sign and Search(NORM_SIGNS).has_own_sign(self.module)

    def _run_with_gradient(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self._calls_a_norm:
            self.account.note_call(Site(id(self.module)), None, GRADIENT)
        elif self.has_own_sign:
            self.account.note_reason(GRADIENT)
        return internals.call_as_written(self.module)(*args, **kwargs)

    def _run_as_written(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        call = internals.call_as_written(self.module)
        if not self._may_substitute:
            return call(*args, **kwargs)
        with substitution.within(self.module, self.account):
            return call(*args, **kwargs)


def _interceptions(model: nn.Module) -> Iterator[str]:
    """What others have attached to its calls, which is never traced.

    Hooks move weights, keep activations and count calls. Traced, they would change their meaning
    or have the model traced again at every call.
    """
    if internals.has_global_hooks():
        yield "there is a global hook"
    for module in model.modules():
        kind = type(module).__name__
        if internals.has_hooks(module):
            yield f"a hook is on a {kind}"
        route = internals.route_of(module)
        if internals.is_compiled_wrapper(module) or not isinstance(route, Entry | None):
            yield "a part is compiled separately"
        if "forward" in vars(module) and not _is_own_forward(module):
            yield f"a {kind} has had its forward replaced, as by a hook"


def _is_own_forward(module: nn.Module) -> bool:
    """Removing an offloading hook leaves the class's method behind as an attribute."""
    forward = module.forward
    is_bound = isinstance(forward, types.MethodType) and forward.__self__ is module
    return is_bound and forward.__func__ is type(module).forward


def _watcher_of(entry: Entry) -> backends.Watcher:
    """It is weak, because Dynamo keeps a backend for good."""
    reference = weakref.ref(entry)
    return backends.Watcher(
        id(entry.module), lambda: alive.accounts() if (alive := reference()) else []
    )


@torch.compiler.assume_constant_result
def _join_this_trace(key: str) -> None:
    """Runs while Dynamo traces, whoever has started that."""
    if not torch.compiler.is_exporting():
        entry = _by_key[key]
        joining.join_current_trace(id(entry.module), entry.account)
