"""Where a module keeps its entry."""

import warnings
from typing import TYPE_CHECKING

from torch import nn

from opwright.torch._accelerate import internals

if TYPE_CHECKING:
    from opwright.torch._accelerate.entries import Entry

# `deepcopy` and `pickle` drop a module's route, but keep this attribute, which puts it back.
_ATTRIBUTE = "_opwright"


def add_entry(module: nn.Module, entry: "Entry") -> None:
    vars(module)[_ATTRIBUTE] = entry
    internals.route_calls(module, entry)


def entry_of(module: nn.Module) -> "Entry | None":
    """A shallow copy has its original's attribute, but no entry."""
    entry: Entry | None = vars(module).get(_ATTRIBUTE)
    return entry if entry and entry.module is module else None


def remove_entries(model: nn.Module) -> None:
    for module in model.modules():
        if entry := vars(module).pop(_ATTRIBUTE, None):
            internals.remove_route(module, entry)


def revive(module: nn.Module, has_own_sign: bool, is_block: bool) -> "Entry | None":
    """Pickles name this function, and call it before `module` has its attributes back."""
    if reason := internals.unsupported():
        warnings.warn(f"opwright leaves a loaded model alone, because {reason}", stacklevel=1)
        return None
    from opwright.torch._accelerate import entries

    return entries.attach(module, has_own_sign, is_block)
