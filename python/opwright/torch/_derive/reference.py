"""The text of a reference script that calls a PyTorch operator."""

import importlib.util
import os
from pathlib import Path
from typing import Any

import torch

from opwright.torch._derive.example import Example

_SCRIPT = '''\
"""The tests' expected values come from the PyTorch operator itself."""

{imports}

import torch

{load}
DEVICE, FLOAT = {device!r}, {float_type}


def ref(inputs, attributes, version):
    def tensor(name):
        if name not in inputs:
            return None
        value = torch.from_numpy(inputs[name]).to(DEVICE)
        return value.to(FLOAT) if name in {varying!r} else value

    results = {operator}(
        **{{
{arguments}        }}
    )
    results = [results] if isinstance(results, torch.Tensor) else results
    results = [x.double() if x.is_floating_point() else x for x in results]
    return {{name: x.numpy(force=True) for name, x in zip({outputs!r}, results)}}
'''


def script(example: Example, spec: dict[str, Any], defined_in: str, folder: Path) -> str:
    varying = [name for name, tensor in spec["inputs"].items() if tensor["type"] == "T"]
    # The widest that it runs in. Every float that a test makes up is exact in either of the first.
    widest = next(
        (
            dtype
            for dtype in (torch.float64, torch.float32)
            if example.with_floats_as(dtype, varying).try_to_run() is not None
        ),
        example.arguments[varying[0]].dtype if varying else torch.float32,
    )
    values = {name: f"tensor({name!r})" for name in example.tensors}
    for name, attribute in spec["attributes"].items():
        convert = (
            ""
            if attribute["type"] == "string"
            else ".tolist()"
            if "shape" in attribute
            else ".item()"
        )
        values[name] = f"attributes[{name!r}]{convert}"
    values.update(dict.fromkeys(example.left_out, "None"))
    imports, load = _loading(defined_in, folder)
    return _SCRIPT.format(
        imports=imports,
        load=load,
        device=next(iter(example.tensors.values())).device.type,
        float_type=widest,
        varying=varying,
        operator=f"torch.ops.{example.overload}",
        arguments="".join(f"            {name!r}: {value},\n" for name, value in values.items()),
        outputs=list(spec["outputs"]),
    )


def _loading(defined_in: str, folder: Path) -> tuple[str, str]:
    """The imports, and the statement. A file is named from the script's folder."""
    if Path(defined_in).is_file():
        relative = os.path.relpath(Path(defined_in).resolve(), folder.resolve())
        path = f"str(Path(__file__).parent / {relative!r})"
        if defined_in.endswith(".py"):
            return "import runpy\nfrom pathlib import Path", f"DEFINITIONS = runpy.run_path({path})"
        return "from pathlib import Path", f"torch.ops.load_library({path})"
    if not all(map(str.isidentifier, defined_in.split("."))) or not importlib.util.find_spec(
        defined_in
    ):
        raise FileNotFoundError(f"{defined_in} is neither a file nor a module")
    return "import importlib", f"importlib.import_module({defined_in!r})"
