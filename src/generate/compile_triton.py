"""Compiles a Triton function ahead of time. triton.cpp holds this text, and writes the request."""

import json
import os
import runpy
import sys
from pathlib import Path
from typing import Any

os.environ["TRITON_DISABLE_LINE_INFO"] = "1"  # It would hold the source's path.

from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

import triton

WARP_SIZE = 32
OPTIONS = ("num_warps", "num_stages", "maxnreg")


def find_function(file: Path, name: str) -> Any:
    sys.path.append(str(file.parent))
    function: Any = runpy.run_path(str(file)).get(name)
    # Decorators such as `autotune` wrap it, and the spec's configs take their place.
    while not isinstance(function, triton.JITFunction) and hasattr(function, "fn"):
        function = function.fn
    if not isinstance(function, triton.JITFunction):
        sys.exit(f"it has no function '{name}' under @triton.jit")
    return function


def number_types(function: Any, request: dict[str, Any]) -> dict[str, str | None]:
    """Of each parameter that is passed at a launch. A tensor has None."""
    types: dict[str, str | None] = {}
    for parameter in function.params:
        name = parameter.name
        if parameter.is_constexpr:
            if name not in request["configs"][0] and not parameter.has_default:
                sys.exit(f"'{name}' is a tl.constexpr, so each of the spec's configs must set it")
        elif name in request["types"][0]:
            types[name] = None
        elif name in request["numbers"]:
            wider = {"i32": "i64", "fp32": "fp64"}.get(request["numbers"][name])
            types[name] = wider if parameter.annotation_type == wider else request["numbers"][name]
        else:
            known = ", ".join([*request["types"][0], *request["numbers"]])
            sys.exit(f"the spec has nothing to pass as '{name}'; it has {known}")
    constants = {parameter.name for parameter in function.params if parameter.is_constexpr}
    if unknown := request["configs"][0].keys() - constants - set(OPTIONS):
        sys.exit(f"a config sets '{min(unknown)}', which is no tl.constexpr nor one of {OPTIONS}")
    return types


def compile_one(
    function: Any, types: dict[str, str | None], job: dict[str, Any], request: dict[str, Any]
) -> dict[str, Any]:
    config, tensors = request["configs"][job["config"]], request["types"][job["types"]]
    signature, constants, hints = {}, {}, {}
    for index, parameter in enumerate(function.params):
        name = parameter.name
        if parameter.is_constexpr:
            constants[name] = config.get(name, parameter.default)
        elif not (types[name] or tensors[name]):
            constants[name] = None
        elif job["specialized"] and (not types[name] or name in request["specialized"]):
            hints[index,] = [["tt.divisibility", request["divisor"]]]
        signature[name] = (
            "constexpr" if name in constants else types[name] or "*" + str(tensors[name])
        )
    kernel = triton.compile(
        ASTSource(function, signature, constants, hints),
        target=GPUTarget("cuda", job["compute_capability"], WARP_SIZE),
        options={name: config[name] for name in OPTIONS if name in config},
    )
    Path(job["cubin"]).write_bytes(kernel.asm["cubin"])
    return {
        "entry": kernel.metadata.name,
        "threads": kernel.metadata.num_warps * WARP_SIZE,
        "shared_bytes": kernel.metadata.shared,
        "scratch_bytes": kernel.metadata.global_scratch_size,
    }


def main() -> None:
    request = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    file = Path(sys.argv[2])
    known_modules = set(sys.modules)
    function = find_function(file, request["function"])
    imported = [
        getattr(sys.modules[name], "__file__", None) for name in sys.modules.keys() - known_modules
    ]
    types = number_types(function, request)
    answer = {
        "parameters": list(types.items()),
        "binaries": [compile_one(function, types, job, request) for job in request["jobs"]],
        "neighbours": [
            str(Path(path).relative_to(file.parent))
            for path in imported
            if path and Path(path).is_relative_to(file.parent)
        ],
    }
    Path(sys.argv[3]).write_text(json.dumps(answer), encoding="utf-8")


main()
