"""What takes the place of a module's `forward`."""

import itertools
import types
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

import opwright
from opwright.torch._accelerate.changes import Norm, Report
from opwright.torch._accelerate.norms import obstacle
from opwright.torch._accelerate.rewrite import Rewriting

# A frame that fails to trace runs as it is, and a hook that is added later is noticed.
_DYNAMO_CONFIG = {"suppress_errors": True, "skip_nnmodule_hook_guards": False}

# Traced code can name a Forward only by a constant.
_by_key: "weakref.WeakValueDictionary[str, Forward]" = weakref.WeakValueDictionary()
_serial_numbers = itertools.count()


def install(report: Report) -> None:
    """Any module with a norm in it may be where a call starts, as a VAE's decoder is."""
    model = report.model
    has_norm = _has_norm(model)
    for name, module in model.named_modules():
        kind: type[Forward]
        if _is_plain(module, nn.GroupNorm):
            kind = _NormForward
            report.norms[name] = Norm()
        elif _is_plain(module, nn.Conv2d) and has_norm and _store_channels_last(module):
            kind = _ConvolutionForward
        elif (module is model or _has_norm(module)) and not _is_script(module):
            kind = Forward
        else:
            continue
        module.forward = _make(kind, module, _original(module), name, report)


class Forward:
    """Runs a module through TorchDynamo, or has the graph rewritten if that is already tracing."""

    def __init__(
        self, module: nn.Module, original: Callable[..., Any], name: str, report: Report
    ) -> None:
        self.module = module
        self.name = name
        self.report = report
        self.key = type(self).__name__
        self.traced: Callable[..., Any] | None = None
        self.original = self.__wrapped__ = original  # The second is for inspect.signature.
        self.__name__ = "forward"
        _by_key[self.key] = self

    @property
    def __code__(self) -> types.CodeType:
        """torch.export reads it."""
        return self.original.__code__

    def __reduce__(self) -> tuple[Any, ...]:
        return _make, (type(self).__base__, self.module, self.original, self.name, self.report)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_dynamo_compiling():
            _rewrite_this_graph(self.key)
            return self.original(*args, **kwargs)
        if _is_transformed() or self._needs_gradient(args, kwargs):
            return self.original(*args, **kwargs)
        return self.run(*args, **kwargs)

    def run(self, /, *args: Any, **kwargs: Any) -> Any:
        if self.traced is None:
            backend = Rewriting(lambda graph, _: graph.forward)
            backend.reports[self.report] = self.name
            self.traced = torch.compile(self.enter, backend=backend)
        with torch._dynamo.config.patch(_DYNAMO_CONFIG):
            return self.traced(*args, **kwargs)

    def enter(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.original(*args, **kwargs)

    def _needs_gradient(self, *arguments: Any) -> bool:
        if not torch.is_grad_enabled():
            return False
        tensors = itertools.chain(
            self.module.parameters(), torch.utils._pytree.tree_iter(arguments)
        )
        return any(isinstance(tensor, torch.Tensor) and tensor.requires_grad for tensor in tensors)


class _NormForward(Forward):
    """Alone, a norm has nothing to fuse, so it need not be traced."""

    def run(self, /, *args: Any, **kwargs: Any) -> Any:
        (x,) = *args, *kwargs.values()
        norm = self.module
        if obstacle(x, norm.weight, norm.bias) or torch.is_autocast_enabled(x.device.type):
            return super().run(x)
        if not x.is_contiguous():  # Only a trace can tell what strides PyTorch would give.
            return super().run(x)
        return opwright.group_norm(x, norm.num_groups, norm.weight, norm.bias, epsilon=norm.eps)


class _ConvolutionForward(Forward):
    """Hides that the weight is stored channels last, which would change the output's strides.

    A rewritten graph drops the copy.
    """

    def __call__(self, /, input: torch.Tensor) -> Any:
        convolution = self.module
        return convolution._conv_forward(input, convolution.weight.contiguous(), convolution.bias)


def _make(kind: type[Forward], *arguments: Any) -> Forward:
    """Dynamo keeps only a few traces of each piece of code, so each module gets its own."""
    name = f"{kind.__name__}{next(_serial_numbers)}"

    def copy(method: Any) -> types.FunctionType:
        code = method.__code__.replace(co_name=f"{name}_{method.__name__}")
        return types.FunctionType(code, method.__globals__)

    own = type(name, (kind,), {"__call__": copy(kind.__call__), "enter": copy(kind.enter)})
    forward: Forward = own(*arguments)
    return forward


@torch.compiler.assume_constant_result
def _rewrite_this_graph(key: str) -> None:
    """Runs while Dynamo traces. Puts the rewrite in front of the backend, for that graph alone."""
    if torch.compiler.is_exporting():
        return
    output = torch._dynamo.symbolic_convert.InstructionTranslator.current_tx().output
    if not isinstance(output.compiler_fn, Rewriting):
        output.compiler_fn = Rewriting(output.compiler_fn)
    output.compiler_fn.reports.setdefault(_by_key[key].report, _by_key[key].name)


def _is_transformed() -> bool:
    """Whether an exporter or a transform is running, which should see the original."""
    return bool(
        torch.compiler.is_compiling()
        or torch.jit.is_tracing()
        or torch.fx._symbolic_trace.is_fx_symbolic_tracing()
        or torch._C._are_functorch_transforms_active()
        or torch.autograd.forward_ad._current_level >= 0
    )


def _original(module: nn.Module) -> Any:
    return module.forward.original if isinstance(module.forward, Forward) else module.forward


def _is_plain(module: nn.Module, kind: type[nn.Module]) -> bool:
    return not _is_script(module) and getattr(_original(module), "__func__", None) is kind.forward


def _is_script(module: nn.Module) -> bool:
    return isinstance(module, torch.jit.ScriptModule)


def _has_norm(module: nn.Module) -> bool:
    return any(isinstance(part, nn.GroupNorm) for part in module.modules())


def _store_channels_last(convolution: nn.Module) -> bool:
    """False if its weight is not one to change, or the two layouts are the same for it."""
    weight = convolution._parameters.get("weight")
    if type(weight) is not nn.Parameter or weight.is_contiguous(memory_format=torch.channels_last):
        return isinstance(convolution.forward, _ConvolutionForward)
    with torch.inference_mode(weight.is_inference()):
        weight.data = weight.detach().contiguous(memory_format=torch.channels_last)
    return True
