"""Projects that lean on the rest of the SDK: plain C, a shared kernel, and a built-in family."""

import json
import shutil
from pathlib import Path

import pytest
from projects import DATA, PREFIX, build, configure, opwright, run

ROOT = Path(__file__).parents[2]


def passed_tests(folder):
    output = run("ctest", "--test-dir", folder / "build", "--output-on-failure")
    return {line.split()[3] for line in output.splitlines() if " Passed " in line}


@pytest.fixture(scope="module")
def plain_c(tmp_path_factory):
    folder = shutil.copytree(DATA / "plain_c", tmp_path_factory.mktemp("c") / "plain")
    configure(
        folder,
        f"-Dopwright_ROOT={PREFIX}",
        "-DOPWRIGHT_CUDA=OFF",
        "-DCMAKE_C_FLAGS=-Wall -Wextra -Werror",
    )
    build(folder)
    return folder


def test_a_plugin_in_plain_c_passes_in_every_runtime(plain_c):
    assert passed_tests(plain_c) >= {"plain.native.cpu", "plain.onnxruntime.cpu"}


def test_a_plugin_in_plain_c_needs_only_the_header(plain_c, tmp_path):
    library = tmp_path / "libalone.so"
    includes = [f"-I{PREFIX}/include", f"-I{PREFIX}/lib/opwright/include"]
    run(
        "cc",
        "-std=c99",
        "-pedantic",
        "-shared",
        "-fPIC",
        *includes,
        plain_c / "plain.c",
        "-o",
        library,
    )
    assert " 0 failed" in opwright(
        "test", plain_c / "spec.yaml", "--library", library, "--device=cpu"
    )
    caller = plain_c / "build/caller"
    assert run(caller, library, "-1") == "10 20 -1 -2\n"
    assert run(caller, library, "10", status=1) == "1: the two scales must differ\n"
    assert run(caller, tmp_path / "none.so", "0", status=1).startswith("5: cannot load")


def test_a_library_that_defines_a_builtins_name_wins(tmp_path):
    folder = shutil.copytree(DATA / "plain_c", tmp_path / "plain")
    for file in (folder / "plain.c", folder / "spec.yaml"):
        file.write_text(file.read_text().replace("name: Repeat", "name: ROIAlign_TRT"))
    library = tmp_path / "libmine.so"
    includes = [f"-I{PREFIX}/include", f"-I{PREFIX}/lib/opwright/include"]
    run("cc", "-shared", "-fPIC", *includes, folder / "plain.c", "-o", library)
    x = {"dtype": "float32", "shape": [1], "data": {"kind": "values", "values": [3]}}
    y = {"dtype": "float32", "shape": [2], "data": {"kind": "values", "values": [6, -3]}}
    case = folder / "case.json"
    cases = [{"name": "mine", "inputs": {"x": x}, "outputs": {"y": y}}]
    case.write_text(json.dumps({"op": "ROIAlign_TRT", "cases": cases}))
    printed = opwright("test", folder / "spec.yaml", case, "--library", library, "--device=cpu")
    assert " 0 failed" in printed


VERSIONS = """
operators:
  - name: Scale
    kernel: scale
    inputs: {input: {type: float32, as: x}}
    outputs: {y: {like: input}}
    tests: {reference_script: reference.py}
  - name: Scale
    version: 2
    kernel: scale
    inputs: {x: {type: float32}, bias: {like: x}}
    outputs: {y: {like: x}}
    attributes: {factor: {type: float32, default: 3}}
    tests: {reference_script: reference.py}
"""
REFERENCE = """
def ref(inputs, attributes, version):
    return {"y": 2 * inputs["input"] if version == "1" else 3 * inputs["x"] + inputs["bias"]}
"""
# The helper's name is one that instances.hpp has too.
KERNEL = """
#include "operators.hpp"

struct Plan { float factor; };

void scale_op::cpu(const Tensors& tensors, const Attributes& attributes, const opwright::Context&) {
  const Plan plan{attributes.factor.value_or(2)};
  for (std::int64_t i = 0; i < tensors.x.element_count(); ++i) {
    const float bias = tensors.bias != nullptr ? tensors.bias->as<float>()[i] : 0;
    tensors.y.as<float>()[i] = plan.factor * tensors.x.as<float>()[i] + bias;
  }
}
"""


def test_versions_share_one_kernel(tmp_path):
    (tmp_path / "scale.yaml").write_text(VERSIONS)
    (tmp_path / "reference.py").write_text(REFERENCE)
    folder = tmp_path / "scale"
    opwright("generate", tmp_path / "scale.yaml", "-o", folder)
    assert sorted(path.name for path in (folder / "src").iterdir()) == ["scale.cpp", "scale.cu"]
    (folder / "src/scale.cpp").write_text(KERNEL)
    configure(folder, "-DOPWRIGHT_CUDA=OFF")
    run("cmake", "--build", folder / "build", "--target", "scale_native")
    library = folder / "build/libscale.so"
    assert "6 passed, 0 failed" in opwright(
        "test", folder / "spec.yaml", "--library", library, "--device=cpu"
    )


def test_a_shared_kernel_refuses_one_name_for_two_things(tmp_path):
    clash = VERSIONS.replace("bias: {like: x}", "bias: {like: x, as: y}")
    (tmp_path / "scale.yaml").write_text(clash)
    refusal = opwright(
        "generate", tmp_path / "scale.yaml", "--glue", "--name=scale", "-o", tmp_path, status=1
    )
    assert "'y' of version 2 of Scale has another role or type" in refusal


def test_a_built_in_family_is_a_project_like_any_other(tmp_path):
    folder = shutil.copytree(ROOT / "operators/group_norm", tmp_path / "group_norm")
    configure(folder, f"-Dopwright_ROOT={PREFIX}")
    build(folder)
    assert passed_tests(folder) >= {"group_norm.native.cpu", "group_norm.onnxruntime.cpu"}
