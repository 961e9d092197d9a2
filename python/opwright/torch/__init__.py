"""Importing this registers the built-in operators as `torch.ops.opwright.*`."""

import torch

if torch.__version__ < "2.11.dev0":
    raise ImportError(f"opwright needs PyTorch 2.11 or later, but this is {torch.__version__}")

from opwright.torch._accelerate import accelerate, report, restore
from opwright.torch._derive import write_spec
from opwright.torch._instance import Instance
from opwright.torch._register import load_library
from opwright.torch._substitute import use_plugin

__all__ = [
    "Instance",
    "accelerate",
    "load_library",
    "report",
    "restore",
    "use_plugin",
    "write_spec",
]
