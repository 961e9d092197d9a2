"""Imports the PyTorch glue at its first use. An import statement would slow every small call."""

from typing import Any


def __getattr__(name: str) -> Any:
    if name != "tensors":
        raise AttributeError(name)
    import opwright.torch._tensors as tensors

    globals()[name] = tensors
    return tensors
