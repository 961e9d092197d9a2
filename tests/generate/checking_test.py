"""`test` passes only what it has checked. The kernel here is wrong unless its scale is float32."""

import json
import shutil

import onnx
import pytest
from projects import build, configure, libraries, opwright

SPEC = """
name: Mul
types: {T: [float32], S: [float32, float16]}
inputs:
  x: {type: T, shape: [N]}
  scale: {type: S, shape: [N]}
outputs:
  y: {like: x}
tests: {reference_script: reference.py}
"""
SCRIPT = """
def ref(inputs, attributes, version):
    return {"y": inputs["x"].astype("f8") * inputs["scale"]}
"""
KERNEL = """
#include "operators.hpp"
void mul_op::cpu(const Tensors& t, const Attributes&, const opwright::Context&) {
  const bool is_float = t.scale.dtype == opwright::DType::float32;
  for (std::int64_t i = 0; i < t.x.element_count(); ++i)
    t.y.as<float>()[i] = t.x.as<float>()[i] * (is_float ? t.scale.as<float>()[i] : 7);
}
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mul")
    (folder / "spec.yaml").write_text(SPEC)
    (folder / "reference.py").write_text(SCRIPT)
    opwright("generate", folder / "spec.yaml", "-o", folder)
    (folder / "src/mul.cpp").write_text(KERNEL)
    configure(folder, "-DOPWRIGHT_CUDA=OFF")
    build(folder)
    return folder


def run_test(project, file, status):
    return opwright(
        "test", file, "--library", project / "build/libmul.so", "--device=cpu", status=status
    )


def case_file(folder, scale_type):
    inputs = {"x": {"dtype": "float32", "shape": [5]}, "scale": {"dtype": scale_type, "shape": [5]}}
    (folder / "case.json").write_text(
        json.dumps({"op": "Mul", "cases": [{"name": "a", "inputs": inputs}]})
    )
    return folder / "case.json"


def test_every_choice_of_a_type_variable_is_tried(project):
    output = run_test(project, project / "spec.yaml", 1)
    assert "FAILED float32/scale=float16/" in output and output.endswith("3 passed, 3 failed\n")


def test_a_case_file_anywhere_uses_the_specs_script(project, tmp_path):
    assert run_test(project, case_file(tmp_path, "float32"), 0).endswith("1 passed, 0 failed\n")
    assert "elements are off" in run_test(project, case_file(tmp_path, "float16"), 1)


def test_a_library_that_was_moved_finds_the_script_above_the_case_file(project, tmp_path):
    (project / "cases").mkdir()
    library = shutil.copy(project / "build/libmul.so", tmp_path)
    cases = case_file(project / "cases", "float32")
    assert opwright("test", cases, "--library", library, "--device=cpu").endswith(
        "1 passed, 0 failed\n"
    )


def test_a_missing_script_fails(project, tmp_path):
    script = project / "reference.py"
    script.unlink()
    try:
        for file in (project / "spec.yaml", case_file(tmp_path, "float32")):
            output = run_test(project, file, 1)
            assert "reference.py is missing" in output and "\n0 passed" in output
    finally:
        script.write_text(SCRIPT)


def test_an_operator_named_like_one_of_onnxs_has_a_second_name(project, tmp_path):
    text = """<ir_version: 10, opset_import: ["": 18, "mul": 1]>
        g (float[3] x) => (float[3] y) { y = mul.Mul_opwright(x, x) }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "model.onnx")
    for library in libraries(project / "build", "mul"):
        assert opwright("doctor", tmp_path / "model.onnx", "--library", library).endswith(
            "0 problems\n"
        )
