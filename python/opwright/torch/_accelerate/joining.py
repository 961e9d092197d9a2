"""Gets the rewrite into a trace that has reached an accelerated module, whoever started it."""

import warnings
from typing import Any

import torch
from torch.fx import GraphModule

from opwright.torch._accelerate import internals
from opwright.torch._accelerate.backends import WATCHER, Backend, Compiled, Compiler, Watcher
from opwright.torch._accelerate.changes import Account, summary


class _Joined:
    """Stands in front of the backend of one graph, in which accelerated modules are traced."""

    def __init__(self, backend: Compiler) -> None:
        self.backend = backend
        self.__name__ = getattr(backend, "__name__", "opwright")
        self.owner: int | None = None
        self.accounts: list[Account] = []

    def __call__(self, graph: GraphModule, inputs: list[Any]) -> Compiled:
        graph.meta[WATCHER] = Watcher(self.owner, self.accounts.copy)
        is_ours = internals.backend_name(self.backend) in ("opwright", "opwright_inductor")
        return (self.backend if is_ours else Backend(compiler=self.backend))(graph, inputs)


def join_current_trace(module_id: int, account: Account) -> None:
    """Has the graph that Dynamo is building rewritten first, whatever its backend is."""
    try:
        trace = internals.CurrentTrace()
        if not isinstance(trace.backend, _Joined):
            trace.backend = _Joined(trace.backend)
        if trace.is_in_outermost_module:
            trace.backend.owner = trace.backend.owner or module_id
        trace.backend.accounts.append(account)
    except AttributeError as error:
        reason = f"PyTorch {torch.__version__} is not supported ({summary(error)})"
        warnings.warn(f"opwright cannot join this trace, because {reason}", stacklevel=1)
