"""The backends that `torch.compile` finds by name, through pyproject.toml."""

import functools
import warnings
from collections.abc import Callable
from typing import Any

from torch.fx import GraphModule

from opwright.torch._accelerate import internals
from opwright.torch._accelerate.graphs.program import Program


def opwright(graph: GraphModule, inputs: list[Any]) -> Any:
    """Rewrites the graph, and runs it on PyTorch's ordinary kernels and ours."""
    return _rewrite_before(None, graph, inputs)


def opwright_inductor(
    graph: GraphModule, inputs: list[Any], *, mode: str = "default", options: Any = None
) -> Any:
    """Rewrites the graph, and compiles it with Inductor."""
    inductor = functools.partial(internals.inductor, mode=mode, options=options or {})
    return _rewrite_before(inductor, graph, inputs)


def _rewrite_before(
    compiler: Callable[..., Any] | None, graph: GraphModule, inputs: list[Any]
) -> Any:
    if reason := internals.unsupported():
        warnings.warn(f"opwright leaves a graph alone, because {reason}", stacklevel=1)
        return compiler(graph, inputs) if compiler else Program(graph)
    from opwright.torch._accelerate.backends import Backend

    return Backend(compiler=compiler)(graph, inputs)
