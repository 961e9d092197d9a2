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

from opwright.torch._accelerate import internals, marks
from opwright.torch._accelerate.changes import Report, report_on
from opwright.torch._accelerate.holders import held_modules

ModelT = TypeVar("ModelT")

_NO_GAIN = "it has nothing that opwright replaces"

_left_alone: "weakref.WeakKeyDictionary[torch.nn.Module, str]" = weakref.WeakKeyDictionary()


def accelerate(model: ModelT) -> ModelT:
    """Makes `model` run its norms, detection operators and message passing on our kernels.

    A module, or an object that holds modules, is changed in place, and traced by its first call.
    Its weights are not touched. For a `torch.export.ExportedProgram`, this returns a new one.
    """
    name = type(model).__name__
    if reason := internals.unsupported():
        if not isinstance(model, torch.export.ExportedProgram):
            _left_alone.update(dict.fromkeys(held_modules(model).values(), reason))
        warnings.warn(f"opwright leaves this {name} alone, because {reason}", stacklevel=2)
        return model
    from opwright.torch._accelerate import entries, exported

    if isinstance(model, torch.export.ExportedProgram):
        return cast(ModelT, exported.rewritten(model))
    modules = held_modules(restore(model)).values()
    idle = [module for module in modules if not entries.install(module)]
    _left_alone.update(dict.fromkeys(idle, _NO_GAIN))
    if len(idle) == len(modules):
        warnings.warn(f"opwright leaves this {name} alone, because {_NO_GAIN}", stacklevel=2)
    return model


def restore(model: ModelT) -> ModelT:
    """Undoes `accelerate`, in place."""
    for module in held_modules(model).values():
        marks.remove_entries(module)
        _left_alone.pop(module, None)
    return model


def report(model: object) -> Report:
    """What has run on our kernels in the calls made so far, and why the rest has not."""
    modules = held_modules(model)
    parts = {
        internals.name_without_wrappers(name): part
        for prefix, module in modules.items()
        for name, part in module.named_modules(prefix=prefix)
    }
    accounts = {name: entry.account for name in parts if (entry := marks.entry_of(parts[name]))}
    left_alone = {name: _left_alone[part] for name, part in modules.items() if part in _left_alone}
    if not accounts and not left_alone:
        raise ValueError("this model has not been accelerated")
    return report_on(parts, accounts, left_alone)
