"""Puts opwright's group norm into an existing model.

`forwards` hands the model's code to TorchDynamo, which gives back graphs and guards them.
`rewrite` changes each graph, and `changes` keeps the account of that.
"""

from typing import TypeVar

import torch

from opwright.torch._accelerate.changes import Report

ModuleT = TypeVar("ModuleT", bound=torch.nn.Module)


def accelerate(model: ModuleT) -> ModuleT:
    """Changes `model` in place to run its group norms, and what they can absorb, on our kernels.

    The first call traces it. Whenever a gradient is needed, it runs as it did before.
    """
    from opwright.torch._accelerate import forwards  # Dynamo takes seconds to import.

    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"expected a torch.nn.Module, but got {type(model).__name__}")
    forwards.install(Report(_uncompiled(model)))
    return model


def report(model: torch.nn.Module) -> Report:
    """What `accelerate` has changed in `model`, as far as its calls so far have shown."""
    found = getattr(_uncompiled(model).forward, "report", None)
    if not isinstance(found, Report):
        raise ValueError("this model has not been accelerated")
    return found


def _uncompiled(model: torch.nn.Module) -> torch.nn.Module:
    return getattr(model, "_orig_mod", model)
