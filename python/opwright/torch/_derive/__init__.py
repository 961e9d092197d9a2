"""Starts a project from an operator that PyTorch already has."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from opwright import _native
from opwright.torch._derive.example import Example


def write_spec(
    operator: Any,
    folder: str | os.PathLike[str],
    args: Sequence[Any],
    kwargs: Mapping[str, Any] | None = None,
    *,
    defined_in: str | os.PathLike[str],
) -> Path:
    """Writes `spec.yaml` and `reference.py`, which calls `operator`, and returns the spec's path.

    `args` and `kwargs` are one small call that the operator accepts. `defined_in` is what the
    reference must load to have the operator: a module's name, a Python file or a shared library.
    """
    # These import SymPy and TorchDynamo, which would add a second to every import of the package.
    from opwright.torch._derive import reference, spec

    example = Example.of(operator, args, kwargs or {})
    document, notes = spec.derive(example)
    target = Path(folder)
    texts = {
        target / "spec.yaml": "".join(f"# {note}\n" for note in notes)
        + _native.tidy_spec(json.dumps(document, ensure_ascii=False)),
        target / spec.REFERENCE: reference.script(example, document, os.fspath(defined_in), target),
    }
    for path in texts:
        if os.path.lexists(path):
            raise FileExistsError(f"{path} exists already")
    target.mkdir(parents=True, exist_ok=True)
    for path, text in texts.items():
        path.write_text(text, encoding="utf-8")
    return target / "spec.yaml"
