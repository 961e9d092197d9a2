"""All that `accelerate` needs and PyTorch keeps private. It is tested on 2.11 and 2.16.

Nothing here is looked up on import. If a later PyTorch lacks a name, `unsupported` says so, and
models are left as they are.
"""

import collections
import contextlib
import importlib
import operator
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import nn

_NAMES = {
    "torch": [
        "_C._are_functorch_transforms_active",
        "_C._len_torch_dispatch_stack",
        "autograd.forward_ad._current_level",
        "fx._symbolic_trace.is_fx_symbolic_tracing",
        "jit.ScriptModule",
        "jit.is_tracing",
        "nn.Module._call_impl",
        "nn.Module._compiled_call_impl",
        "nn.Module._wrapped_call_impl",
        "nn.modules.module._global_forward_hooks",
        "nn.modules.module._global_forward_pre_hooks",
    ],
    "torch._dispatch.python": ["enable_python_dispatcher"],
    "torch._dynamo": [
        "OptimizedModule",
        "config.accumulated_recompile_limit",
        "config.disable",
        "config.recompile_limit",
        "config.skip_nnmodule_hook_guards",
        "config.skip_tensor_guards_with_matching_dict_tags",
        "config.suppress_errors",
        "eval_frame._stance.stance",
        "exc.FailOnRecompileLimitHit",
        "exc.Unsupported",
        "exc.UserError",
        "reset_code",
        "run",
        "symbolic_convert.InstructionTranslator.current_tx",
    ],
    "torch._ops": ["OpOverload"],
    "torch._subclasses": ["FakeTensor"],
    "torch.fx.experimental.proxy_tensor": ["make_fx"],
    "torch.fx.experimental.symbolic_shapes": [
        "ShapeEnv.ignore_fresh_unbacked_symbols",
        "guard_or_false",
        "has_free_unbacked_symbols",
        "statically_known_true",
        "sym_eq",
    ],
    "torch.utils._pytree": ["tree_leaves"],
}
_MODULE_ATTRIBUTES = [
    "_forward_hooks",
    "_forward_pre_hooks",
    "_forward_pre_hooks_with_kwargs",
    "_parameters",
]


def unsupported() -> str | None:
    """Why this PyTorch cannot be used, if it cannot. Ask before importing what needs it."""
    attributes = vars(nn.Module())
    absent = [f"Module.{name}" for name in _MODULE_ATTRIBUTES if name not in attributes]
    for module, names in _NAMES.items():
        for name in names:
            try:
                operator.attrgetter(name)(importlib.import_module(module))
            except (ImportError, AttributeError):
                absent.append(f"{module}.{name}")
    return f"PyTorch {torch.__version__} has no {absent[0]}" if absent else None


# Calls of modules.

_ROUTE = "_compiled_call_impl"
_NO_HOOKS_ID = -1


def route_calls(module: nn.Module, function: Callable[..., Any]) -> None:
    """Sends its calls to `function` by the way that `Module.compile` uses, unless that has."""
    if vars(module).get(_ROUTE) is None:
        vars(module)[_ROUTE] = function


def show_route_to_dynamo(module: nn.Module) -> None:
    """In a parent's trace, Dynamo goes straight to `forward` unless it sees signs of a hook.

    This sign has no hook behind it, so nothing else can tell. Dynamo does not guard on it, but does
    on the type of the dictionary of parameters, so traces of the plain module are not reused.
    """
    module._forward_pre_hooks_with_kwargs[_NO_HOOKS_ID] = True
    if type(module._parameters) is dict:
        vars(module)["_parameters"] = collections.OrderedDict(module._parameters)


def remove_route(module: nn.Module, function: Callable[..., Any]) -> None:
    if vars(module).get(_ROUTE) is function:
        del vars(module)[_ROUTE]
    if module._forward_pre_hooks_with_kwargs.pop(_NO_HOOKS_ID, False):
        vars(module)["_parameters"] = dict(module._parameters)


def route_of(module: nn.Module) -> object:
    return vars(module).get(_ROUTE)


def called_module(owner: nn.Module) -> nn.Module:
    """For a route to ask. A replica that has copied `owner`'s attributes has its route too."""
    frame = sys._getframe(2)
    return frame.f_locals["self"] if frame.f_code.co_name == "_wrapped_call_impl" else owner


def call_as_written(module: nn.Module) -> Any:
    """The function that runs its hooks and its `forward`."""
    return module._call_impl


def has_hooks(module: nn.Module) -> bool:
    return bool(module._forward_hooks or module._forward_pre_hooks)


def has_global_hooks() -> bool:
    source = nn.modules.module
    return bool(source._global_forward_hooks or source._global_forward_pre_hooks)


def is_compiled_wrapper(module: nn.Module) -> bool:
    return isinstance(module, torch._dynamo.OptimizedModule)


def name_without_wrappers(name: str) -> str:
    return ".".join(part for part in name.split(".") if part != "_orig_mod")


def is_transformed() -> bool:
    """Whether an exporter or a transform is running."""
    return bool(
        torch.compiler.is_compiling()
        or torch.jit.is_tracing()
        or torch.fx._symbolic_trace.is_fx_symbolic_tracing()
        or torch._C._are_functorch_transforms_active()
        or torch.autograd.forward_ad._current_level >= 0
    )


# TorchDynamo.

_IDLE = ("force_eager", "eager_on_recompile", "fail_on_recompile")


def thorough_guards(*, in_pieces: bool) -> Any:
    """A context in which Dynamo guards on hooks and on weights, which it takes on trust otherwise.

    Pieces are cached on their class's code, so the limit for that must leave room for many
    instances. A piece that fails cannot be retried, since those before it have run.
    """
    config = torch._dynamo.config
    return config.patch(
        skip_nnmodule_hook_guards=False,
        skip_tensor_guards_with_matching_dict_tags=False,
        suppress_errors=in_pieces,
        recompile_limit=config.accumulated_recompile_limit if in_pieces else recompile_limit(),
    )


def is_dynamo_off() -> bool:
    """Whether it would trace nothing now, whatever the model."""
    dynamo = torch._dynamo
    is_under_mode = torch._C._len_torch_dispatch_stack() > 0
    return bool(dynamo.config.disable or dynamo.eval_frame._stance.stance in _IDLE or is_under_mode)


def recompile_limit() -> int:
    return int(torch._dynamo.config.recompile_limit)


def is_graph_break(error: Exception) -> bool:
    """A branch on a size that data decides is not one, although PyTorch 2.11 raises it as such."""
    errors = torch._dynamo.exc
    return isinstance(error, errors.Unsupported) and not isinstance(error, errors.UserError)


def is_recompile_limit(error: Exception) -> bool:
    return isinstance(error, torch._dynamo.exc.FailOnRecompileLimitHit)


def with_existing_traces(function: Callable[..., Any]) -> Any:
    """It runs as it is when no trace's guards hold."""
    return torch._dynamo.run(function)


def forget_traces(code: types.CodeType) -> None:
    torch._dynamo.reset_code(code)


class CurrentTrace:
    """The graph that Dynamo is building."""

    def __init__(self) -> None:
        self._output = torch._dynamo.symbolic_convert.InstructionTranslator.current_tx().output

    @property
    def backend(self) -> Any:
        return self._output.compiler_fn

    @backend.setter
    def backend(self, backend: Callable[..., Any]) -> None:
        self._output.compiler_fn = backend

    @property
    def is_in_outermost_module(self) -> bool:
        return not self._output.current_tx.nn_module_stack


def backend_name(backend: object) -> str:
    """Through the wrappers that `torch.compile` puts around it."""
    return str(getattr(backend, "compiler_name", ""))


def calling_module_id(node: torch.fx.Node) -> int | None:
    """None for a call that is made by the code at which the trace starts."""
    key = next(reversed(node.meta.get("nn_module_stack", {})), "").partition("@")[0]
    return int(key) if key.isdigit() else None


def inductor(graph: torch.fx.GraphModule, inputs: list[Any], mode: Any, options: Any) -> Any:
    compiler = importlib.import_module("torch._inductor")
    return compiler.compile(graph, inputs, {**compiler.list_mode_options(mode), **options})


# ATen operators, and tensors without data.


def is_fake(tensor: object) -> bool:
    return type(tensor) is torch._subclasses.FakeTensor


@contextlib.contextmanager
def computing_on_fakes(values: list[Any]) -> Iterator[None]:
    """The Python dispatcher has the rules for symbolic sizes, and declares batch norm's writes."""
    mode = next(value.fake_mode for value in values if is_fake(value))
    with mode, torch._dispatch.python.enable_python_dispatcher():
        with mode.shape_env.ignore_fresh_unbacked_symbols():
            yield


def is_operator(target: object) -> bool:
    return isinstance(target, torch._ops.OpOverload)


def is_mutating(target: Any) -> bool:
    return is_operator(target) and target._schema.is_mutable


def leaves(tree: object) -> list[Any]:
    return list(torch.utils._pytree.tree_leaves(tree))
