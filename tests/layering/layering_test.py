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
    "sdk": ["expr"],
    "runtime": ["formats", "sdk"],
    "triton": ["formats", "sdk"],
    "api": ["runtime"],
    "generate": ["formats"],
    "onnx/io": ["spec"],
    "onnx/infer": ["onnx/io", "runtime"],
    "onnx/rewrite": ["onnx/infer"],
    "onnx/extract": ["onnx/infer"],
    "testing": ["runtime"],
    "host": ["api"],
    "driver": ["api", "testing", "onnx/io"],
    "doctor": ["onnx/infer"],
    "cli": ["api", "testing", "generate", "doctor", "onnx/rewrite", "onnx/extract"],
}
# The code that plays a runtime's part for `test` and `doctor`, and is in no plugin.
DRIVER = re.compile(r"src/testing/(onnxruntime|tensorrt)/")
# The typed C++ functions, each library's list of other people's names, what reads ONNX, and the
# shorthands of benchmarks.
MAY_NAME_OPERATORS = re.compile(
    r"include/opwright/ops\.hpp|src/api/ops\.cpp|src/hosts/\w+/library\.cpp|src/onnx/"
    r"|src/doctor/parser_checks\.cpp|src/spec/node_names\.cpp|src/testing/workloads/"
    r"|src/testing/tensorrt/parser\.cpp"
)


def reach(layer):
    return {layer, "include"}.union(*map(reach, BUILDS_ON[layer]))


def place_of(path):
    """A file's layer, and its runtime if it belongs to one."""
    top, *rest = PurePosixPath(path).parts
    if top == "include":
        return top, None
    if rest[0] == "onnx":
        return f"onnx/{rest[1]}", None
    if DRIVER.match(path):
        return "driver", rest[1]
    return ("host", rest[1]) if rest[0] == "hosts" else (rest[0], None)


def may_include(path, header):
    if path.startswith("operators/"):
        return (ROOT / "operators" / path.split("/")[1] / "src" / header).is_file()
    layer, runtime = place_of(path)
    target = ("include/" if header.startswith("opwright/") else "src/") + header
    target_layer, target_runtime = place_of(target)
    if target_layer == "driver":
        return layer in ("cli", "doctor") or (layer == "driver" and runtime == target_runtime)
    if (runtime, target_runtime) == ("python", "torch"):
        return True  # PyTorch's schemas and threads are the same with and without Python.
    return runtime == target_runtime if target_runtime else target_layer in reach(layer)


def sources():
    for path in [*ROOT.glob("include/**/*"), *ROOT.glob("src/**/*"), *ROOT.glob("operators/**/*")]:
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
    specs = list(ROOT.glob("operators/*/spec.yaml"))
    assert specs
    strays = {
        (path, name)
        for path, text in sources()
        for spec in specs
        for name in (*re.findall(r"name: (\w+)", spec.read_text()), spec.parent.name)
        if name in text
        and not path.startswith(f"operators/{spec.parent.name}/")
        and not MAY_NAME_OPERATORS.match(path)
    }
    assert strays == set()


@pytest.mark.parametrize(
    ("path", "header"),
    [
        ("src/expr/a.cpp", "spec/spec.hpp"),
        ("include/opwright/a.hpp", "core/fail.hpp"),
        ("src/onnx/infer/a.cpp", "hosts/one/a.hpp"),
        ("operators/group_norm/src/a.cpp", "core/fail.hpp"),
        ("operators/group_norm/src/a.cpp", "hosts/one/a.hpp"),
        ("src/hosts/one/a.cpp", "hosts/other/a.hpp"),
        ("src/hosts/tensorrt/a.cpp", "testing/tensorrt/a.hpp"),
        ("src/onnx/rewrite/a.cpp", "testing/tensorrt/a.hpp"),
        ("src/onnx/io/a.cpp", "testing/onnxruntime/a.hpp"),
        ("src/onnx/io/a.cpp", "onnx/infer/a.hpp"),
        ("src/onnx/infer/a.cpp", "onnx/rewrite/a.hpp"),
        ("src/onnx/extract/a.cpp", "onnx/rewrite/a.hpp"),
    ],
)
def test_a_breach_is_noticed(path, header):
    assert not may_include(path, header)
