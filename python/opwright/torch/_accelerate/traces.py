"""One module's traces, and the memory of the calls that could not be traced."""

import dataclasses
import itertools
import threading
import traceback
import types
from collections.abc import Callable, Hashable
from typing import Any

import torch
from torch import nn

from opwright.torch._accelerate import backends, classes, internals
from opwright.torch._accelerate.changes import Refusal, summary

Arguments = tuple[Any, ...]
Keywords = dict[str, Any]

NO_TRACE = "opwright: no trace has run"

_LIMIT = "it has reached TorchDynamo's recompile limit"
# What the recompile limit is multiplied by, for a block that is traced in pieces.
_PIECES_IN_A_TRACE = 8
_serial_numbers = itertools.count()
# On PyTorch 2.11, all threads share Dynamo's settings.
_settings_lock = threading.RLock()


def renamed_copy(function: Any) -> types.FunctionType:
    """Dynamo keeps its traces on the code object, and the shapes that it has seen by its name."""
    name = f"{function.__name__}_{next(_serial_numbers)}"
    return types.FunctionType(function.__code__.replace(co_name=name), function.__globals__)


def _call_if_traced(module: nn.Module, args: Arguments, kwargs: Keywords) -> Any:
    if not torch.compiler.is_dynamo_compiling():
        return NO_TRACE
    return internals.call_as_written(module)(*args, **kwargs)


def _call(module: nn.Module, args: Arguments, kwargs: Keywords) -> Any:
    return internals.call_as_written(module)(*args, **kwargs)


@dataclasses.dataclass(frozen=True)
class _Failure:
    reason: str
    allows_pieces: bool = False


class Traces:
    """A call is traced whole or not at all, so that a failure comes before anything has run.

    Only a block is then traced in pieces. Doing that to a whole detector would take minutes.
    """

    def __init__(self, module: nn.Module, watcher: backends.Watcher, is_block: bool) -> None:
        self._module = module
        self._watcher = watcher
        self._is_block = is_block
        self._restarts = 0
        self._start()

    def _start(self) -> None:
        self._failures: dict[Hashable, _Failure] = {}
        self._classes = classes.Snapshot()
        self._pieces_backend = backends.Backend(self._watcher)
        self._pieces: Callable[..., Any] | None = None
        self._start_whole()

    def _start_whole(self) -> None:
        # In a block, a graph that is not rewritten is the best that is left.
        self._backend = backends.Backend(self._watcher, must_rewrite=not self._is_block)
        whole = renamed_copy(_call_if_traced)
        self._cached = internals.with_existing_traces(whole)
        self._whole = torch.compile(whole, backend=self._backend, fullgraph=True)

    def run_cached(self, args: Arguments, kwargs: Keywords) -> Any:
        """Returns NO_TRACE unless an earlier trace fits this call."""
        if self._classes.is_outdated():
            self._restarts += 1
            self._start()
        return self._cached(self._module, args, kwargs)

    def run(
        self, args: Arguments, kwargs: Keywords, as_written: Callable[[Arguments, Keywords], Any]
    ) -> tuple[Any, str | None]:
        """Returns the result, and the reason if it did not come from one graph."""
        kind = self._kind_of_call(args, kwargs)
        failure = self._failures.get(kind)
        if failure is None:
            result, failure = self._trace_whole(args, kwargs)
            if result is not NO_TRACE:
                return result, None
        if failure is None:
            return as_written(args, kwargs), "TorchDynamo is switched off"
        most_pieces = internals.recompile_limit() * _PIECES_IN_A_TRACE
        if failure.allows_pieces and self._pieces_backend.graph_count >= most_pieces:
            failure = _Failure(_LIMIT)
        result = (self._trace_pieces if failure.allows_pieces else as_written)(args, kwargs)
        # Had that raised, the input would be to blame, and the next call would try again.
        self._failures[kind] = failure
        return result, failure.reason

    def _trace_whole(self, args: Arguments, kwargs: Keywords) -> tuple[Any, _Failure | None]:
        if self._restarts >= internals.recompile_limit():
            return NO_TRACE, _Failure(_LIMIT)
        if internals.is_dynamo_off():
            return NO_TRACE, None
        runs = backends.runs_on_this_thread()
        try:
            with _settings_lock, internals.thorough_guards(in_pieces=False):
                return self._whole(self._module, args, kwargs), None
        except Exception as error:
            if backends.runs_on_this_thread() != runs:
                raise  # It is the model's own, and running the model again could repeat a write.
            if self._backend.graph_count == 0:
                self._start_whole()  # Or sizes that a wrong input had would be traced as symbols.
            return NO_TRACE, self._failure_from(error)
        finally:
            self._classes = self._classes.with_classes_of(self._module)

    def _failure_from(self, error: Exception) -> _Failure:
        if internals.is_recompile_limit(error):
            return _Failure(_LIMIT)
        if isinstance(refusal := error.__context__, Refusal):
            return _Failure(str(refusal))
        allows_pieces = self._is_block and internals.is_graph_break(error)
        return _Failure(f"the trace failed ({summary(error)})", allows_pieces)

    def _trace_pieces(self, args: Arguments, kwargs: Keywords) -> Any:
        if self._pieces is None:
            self._pieces = torch.compile(renamed_copy(_call), backend=self._pieces_backend)
        try:
            with internals.thorough_guards(in_pieces=True):
                return self._pieces(self._module, args, kwargs)
        except Exception as error:
            # Dynamo has given up on the code that this input failed in, and would for good.
            for frame, _ in traceback.walk_tb(error.__traceback__):
                if frame.f_globals.get("__name__", "").partition(".")[0] != "torch":
                    internals.forget_traces(frame.f_code)
            raise

    def _kind_of_call(self, args: Arguments, kwargs: Keywords) -> Hashable:
        """Without sizes and numbers, or a model that cannot be traced would be tried for each."""
        kinds = map(_kind_of_argument, internals.leaves((args, kwargs)))
        return (self._module.training, torch.is_grad_enabled(), *kwargs, frozenset(kinds))


def _kind_of_argument(value: object) -> object:
    if isinstance(value, torch.Tensor):
        return type(value), value.dtype, value.layout, value.device, value.ndim
    return value if isinstance(value, bool) else type(value)
