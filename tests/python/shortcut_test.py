"""The functions pass the dispatcher by on the CPU, unless anything could tell."""

import subprocess
import sys

import pytest

torch = pytest.importorskip("torch")

import opwright  # noqa: E402
from opwright.torch._register import builtin_shortcuts  # noqa: E402
from torch.fx.experimental.proxy_tensor import make_fx  # noqa: E402
from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402
from torch_models import calls_in  # noqa: E402

OPERATOR = torch.ops.opwright.GroupNorm.default
X = torch.arange(24.0).reshape(2, 4, 3) ** 2
WANT = torch.nn.functional.group_norm(X, 2)


def norm(x):
    return opwright.group_norm(x, 2)


def shortcut(x, gamma=None):
    return builtin_shortcuts["GroupNorm"]((x, gamma, None, 2, 1e-5, 0, 0))


def test_it_takes_plain_tensors_and_parameters_that_need_no_gradient():
    gamma = torch.nn.Parameter(torch.ones(4))
    assert torch.equal(shortcut(X), OPERATOR(X, None, None, 2, 1e-5, 0, 0))
    assert shortcut(X, gamma) is None
    for scope in torch.no_grad, torch.inference_mode:
        with scope():
            torch.testing.assert_close(shortcut(X, gamma), WANT)


def test_a_profiler_sees_the_operator():
    assert "opwright::GroupNorm" in calls_in(shortcut, X)


class Watching:
    def __init__(self):
        super().__init__()
        self.seen = []

    def watch(self, function, types, args=(), kwargs=None):
        self.seen.append(function)
        return function(*args, **(kwargs or {}))


class DispatchMode(Watching, TorchDispatchMode):
    __torch_dispatch__ = Watching.watch


class FunctionMode(Watching, torch.overrides.TorchFunctionMode):
    __torch_function__ = Watching.watch


@pytest.mark.parametrize("scope", [torch.enable_grad, torch.inference_mode])
@pytest.mark.parametrize("kind", [DispatchMode, FunctionMode])
def test_a_mode_sees_the_operator_and_nothing_else(kind, scope):
    with scope(), kind() as mode:
        y = norm(X)
    assert mode.seen == [OPERATOR]
    torch.testing.assert_close(y, WANT)


@pytest.mark.filterwarnings("ignore:.*torch.jit.trace")
@pytest.mark.parametrize(
    "trace",
    [
        pytest.param(
            lambda: torch.jit.trace(norm, torch.randn_like(X)),
            marks=pytest.mark.skipif(not hasattr(torch.jit, "trace"), reason="it has no tracer"),
        ),
        lambda: make_fx(norm)(torch.randn_like(X)),
        lambda: make_fx(norm, pre_dispatch=True)(torch.randn_like(X)),
        lambda: torch.fx.symbolic_trace(norm),
        lambda: torch.func.functionalize(norm),
        lambda: lambda x: torch.vmap(norm)(x[None])[0],
    ],
    ids=["jit", "make_fx", "pre_dispatch", "symbolic", "functionalize", "vmap"],
)
def test_a_trace_or_a_transform_has_the_call(trace):
    torch.testing.assert_close(trace()(X), WANT)


def test_a_subclass_stays_one():
    class Subclass(torch.Tensor):
        pass

    assert type(norm(X.as_subclass(Subclass))) is Subclass


def test_a_refusal_is_the_dispatchers():
    with pytest.raises(ValueError, match="C % groups"):
        opwright.group_norm(X, 3)
    with pytest.raises(NotImplementedError, match="SparseCPU"):
        norm(X.to_sparse())
    with pytest.raises(RuntimeError, match="needs arguments"):
        torch.ops.opwright.GroupNorm.errand()


def test_the_first_call_of_all_may_be_a_compiled_one():
    script = """
import opwright, torch
norm = torch.compile(lambda x: opwright.group_norm(x, 1), backend="eager", fullgraph=True)
norm(torch.ones(2, 2))
with torch.compiler.set_stance("fail_on_recompile"):
    norm(torch.ones(2, 2))
"""
    subprocess.run([sys.executable, "-c", script], check=True)
