"""Holds the source to its layers: what each part may include, and where operators are named."""

import re
from pathlib import Path, PurePosixPath

import pytest

ROOT = Path(__file__).resolve().parents[2]

# What each layer builds on. It may include those, what they build on, and the public headers.
BUILDS_ON = {
    "include": [],
    "core": [],
    "expr": ["core"],
    "spec": ["expr"],
    "formats": ["spec"],
    "kernels": ["core"],
    "op": ["spec", "kernels"],
    "library": ["op", "formats"],
    "ops": ["op", "formats"],
    "api": ["library", "ops"],
    "harness": ["ops"],
    "generate": ["formats"],
    "model": ["spec"],
    "family": ["kernels"],
    "workload": ["harness"],
    "host": ["api"],
    "driver": ["api", "harness", "model"],
    "doctor": ["library", "model"],
    "cli": ["api", "harness", "generate", "doctor"],
}
# The code of a host that plays the runtime's part for `test` and `doctor`, and is in no plugin.
DRIVER = re.compile(r"src/hosts/\w+/driver/")
# The typed C++ functions, each library's list of other people's names, and what reads ONNX.
MAY_NAME_OPERATORS = re.compile(
    r"include/opwright/ops\.hpp|src/api/ops\.cpp|src/hosts/\w+/library\.cpp|src/model/"
    r"|src/doctor/parser_checks\.cpp|src/spec/node_names\.cpp"
)


def reach(layer):
    return {layer, "include"}.union(*map(reach, BUILDS_ON[layer]))


def place_of(path):
    """A file's layer, and the folder of its operator family or host if it is in one."""
    top, *rest = PurePosixPath(path).parts
    if top == "include":
        return top, None
    if rest[0] == "hosts":
        return "driver" if DRIVER.match(path) else "host", f"hosts/{rest[1]}"
    if rest[0] == "ops" and len(rest) > 2:
        return "workload" if rest[2] == "bench" else "family", f"ops/{rest[1]}"
    return rest[0], None


def may_include(path, header):
    layer, folder = place_of(path)
    target = ("include/" if header.startswith("opwright/") else "src/") + header
    target_layer, target_folder = place_of(target)
    if target_layer == "driver":
        return layer in ("cli", "doctor") or (layer == "driver" and folder == target_folder)
    return folder == target_folder if target_folder else target_layer in reach(layer)


def sources():
    for path in [*ROOT.glob("include/**/*"), *ROOT.glob("src/**/*")]:
        if path.suffix in (".h", ".hpp", ".cpp", ".cu", ".cuh"):
            yield str(path.relative_to(ROOT)), re.sub(r"//.*", "", path.read_text())


def test_each_file_includes_only_what_its_layer_builds_on():
    includes = [
        (path, header)
        for path, text in sources()
        for header in re.findall(r'^#include "(.+/.+)"', text, re.MULTILINE)
    ]
    assert includes
    assert [include for include in includes if not may_include(*include)] == []


def test_an_operator_is_named_only_in_its_own_folder():
    specs = list(ROOT.glob("src/ops/*/*.yaml"))
    assert specs
    strays = {
        (path, name)
        for path, text in sources()
        for spec in specs
        for name in (spec.stem, spec.parent.name)
        if name in text
        and not path.startswith(f"src/ops/{spec.parent.name}/")
        and not MAY_NAME_OPERATORS.match(path)
    }
    assert strays == set()


@pytest.mark.parametrize(
    ("path", "header"),
    [
        ("src/expr/a.cpp", "spec/spec.hpp"),
        ("include/opwright/a.hpp", "core/fail.hpp"),
        ("src/model/a.cpp", "hosts/one/a.hpp"),
        ("src/ops/one/a.cpp", "ops/other/a.hpp"),
        ("src/ops/one/a.cpp", "hosts/one/a.hpp"),
        ("src/ops/one/a.cpp", "harness/data.hpp"),
        ("src/hosts/one/a.cpp", "ops/one/a.hpp"),
        ("src/hosts/one/a.cpp", "hosts/other/a.hpp"),
        ("src/hosts/one/a.cpp", "hosts/one/driver/a.hpp"),
    ],
)
def test_a_breach_is_noticed(path, header):
    assert not may_include(path, header)
