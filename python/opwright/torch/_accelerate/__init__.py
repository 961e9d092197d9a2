"""Puts opwright's operators into an existing model.

`entries` takes the calls of the modules that would gain, and `traces` hands them to TorchDynamo.
`backends` gets each graph, which `graphs` lowers to functional ATen, rewrites with `patterns`, and
runs. `changes` keeps the account, and `internals` has all that is private to PyTorch.

Most are imported on first use, because TorchDynamo takes seconds to import.
"""

import warnings
import weakref
from typing import TypeVar, cast

import torch

from opwright.torch._accelerate.changes import Report, report_on
from opwright.torch._accelerate.holders import held_modules

ModelT = TypeVar("ModelT")

_left_alone: "weakref.WeakKeyDictionary[torch.nn.Module, str]" = weakref.WeakKeyDictionary()


def accelerate(model: ModelT) -> ModelT:
    """Makes `model` run its group norms, and what they can absorb, on our kernels.

    A module, or an object that holds modules, is changed in place, and traced by its first call.
    Its weights are not touched. For a `torch.export.ExportedProgram`, this returns a new one.
    """
    from opwright.torch._accelerate import entries, exported, internals

    if isinstance(model, torch.export.ExportedProgram):
        return cast(ModelT, exported.rewritten(model))
    modules = held_modules(model).values()
    unsupported = internals.unsupported()
    reason = unsupported or "it has no group norm"
    for module in modules:
        if unsupported or not entries.install(module):
            _left_alone[module] = reason
        else:
            _left_alone.pop(module, None)
    if all(module in _left_alone for module in modules):
        name = type(model).__name__
        warnings.warn(f"opwright leaves this {name} alone, because {reason}", stacklevel=2)
    return model


def restore(model: ModelT) -> ModelT:
    """Undoes `accelerate`, in place."""
    from opwright.torch._accelerate import entries

    for module in held_modules(model).values():
        entries.remove(module)
        _left_alone.pop(module, None)
    return model


def report(model: object) -> Report:
    """What has run on our kernels in the calls made so far, and why the rest has not."""
    from opwright.torch._accelerate import entries, internals

    parts = {
        internals.name_without_wrappers(name): part
        for prefix, module in held_modules(model).items()
        for name, part in module.named_modules(prefix=prefix)
    }
    accounts = {name: entry.account for name in parts if (entry := entries.of(parts[name]))}
    left_alone = {
        name: _left_alone[part]
        for name, part in held_modules(model).items()
        if part in _left_alone
    }
    if not accounts and not left_alone:
        raise ValueError("this model has not been accelerated")
    return report_on(parts, accounts, left_alone)
