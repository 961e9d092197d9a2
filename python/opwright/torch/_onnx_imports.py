"""Makes exported models import com.microsoft.

Once a library has added to that domain, as ours does, ONNX Runtime finds the operators that it
fuses to, such as QuickGelu, only for a model that imports it. PyTorch's exporter drops every import
that no node uses, and has no hook after that, so this wraps the two ways out of a program.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch

_exported_domains: set[str] = set()


def _with_import(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def wrapped(program: Any, *arguments: Any, **keywords: Any) -> Any:
        imports = program.model.opset_imports
        if _exported_domains & imports.keys():
            imports.setdefault("com.microsoft", 1)
        return method(program, *arguments, **keywords)

    return wrapped


def import_microsoft_beside(domain: str) -> None:
    """From now on, in every exported model that imports `domain`."""
    if not _exported_domains:
        program = torch.onnx.ONNXProgram
        program.save = _with_import(program.save)
        program.model_proto = property(_with_import(program.model_proto.fget))
    _exported_domains.add(domain)
