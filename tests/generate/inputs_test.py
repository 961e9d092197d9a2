"""Inputs that the rules cannot describe: a config pins them, or the reference script makes them."""

import pytest
from projects import build, configure, opwright

SPEC = """
name: Levels
doc: Sums each level of x. The levels' lengths must add up to that of x.
inputs:
  x: {type: float32, shape: [S]}
  lengths: {type: int32, shape: [L]}
outputs:
  sums: {type: float32, shape: [L]}
tests:
  reference_script: reference.py
"""
KERNEL = """
#include <numeric>
#include "operators.hpp"
void levels_op::cpu(const Tensors& t, const Attributes&, const opwright::Context&) {
  const int* lengths = t.lengths.as<int>();
  if (std::accumulate(lengths, lengths + t.sums.shape[0], 0) != t.x.shape[0])
    throw opwright::Error(opwright::ErrorKind::refused, "the lengths do not add up");
  const float* x = t.x.as<float>();
  for (int i = 0; i < t.sums.shape[0]; x += lengths[i++])
    t.sums.as<float>()[i] = std::accumulate(x, x + lengths[i], 0.0);
}
"""
REFERENCE = """
import os
import numpy as np
print("started", file=open("starts", "a"))
def ref(inputs, attributes, version):
    print(inputs["lengths"].tolist(), file=open("lengths", "a"))
    parts = np.split(inputs["x"].astype("f8"), np.cumsum(inputs["lengths"])[:-1])
    return {"sums": np.array([part.sum() for part in parts])}
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("levels")
    (folder / "spec.yaml").write_text(SPEC)
    opwright("generate", folder / "spec.yaml", "-o", folder)
    (folder / "src/levels.cpp").write_text(KERNEL)
    configure(folder, "-DOPWRIGHT_CUDA=OFF")
    build(folder)
    return folder / "build/liblevels.so"


@pytest.fixture
def run_test(library, tmp_path):
    def run(configs="{any: {}}", script="", status=0):
        (tmp_path / "spec.yaml").write_text(f"{SPEC}  configs: {configs}\n")
        (tmp_path / "reference.py").write_text(REFERENCE + script)
        arguments = ["test", "spec.yaml", "--library", library, "--device=cpu"]
        return opwright(*arguments, status=status, cwd=tmp_path)

    return run


def test_made_up_values_do_not_do(run_test):
    assert "do not add up" in run_test(status=1)


def test_a_config_pins_shapes_and_values(run_test, tmp_path):
    output = run_test("{a: {inputs: {x: {shape: [20]}, lengths: {shape: [2], value: [16, 4]}}}}")
    assert output.endswith("1 passed, 0 failed\n")
    assert (tmp_path / "lengths").read_text() == "[16, 4]\n"


def test_a_script_makes_inputs_of_any_shape_in_one_process(run_test, tmp_path):
    script = """
def make_inputs(inputs, attributes, version):
    return {"lengths": np.array([1, 0, len(inputs["x"]) - 1])}
"""
    assert run_test(script=script).endswith("3 passed, 0 failed\n")
    assert (tmp_path / "starts").read_text() == "started\n"


def test_a_script_is_shown_the_pinned_values(run_test):
    script = """
def make_inputs(inputs, attributes, version):
    return {"x": np.ones(inputs["lengths"].sum()), "lengths": np.array([99])}
"""
    output = run_test("{a: {inputs: {lengths: {shape: [2], value: [6, 5]}}}}", script)
    assert output.endswith("3 passed, 0 failed\n")


@pytest.mark.parametrize(
    ("failure", "cause", "starts"),
    [
        ("1 / 0", "ZeroDivisionError", 1),
        ("os._exit(0)", "failed", 2),
        ("return {'z': 1}", "'z', which is no input", 1),
    ],
)
def test_a_script_that_fails_once_fails_one_case(run_test, tmp_path, failure, cause, starts):
    script = f"""
def make_inputs(inputs, attributes, version):
    if not os.path.exists("failed"):
        open("failed", "w")
        {failure}
    return {{"lengths": np.array([len(inputs["x"])])}}
"""
    output = run_test(script=script, status=1)
    assert cause in output and output.endswith("2 passed, 1 failed\n")
    assert (tmp_path / "starts").read_text() == "started\n" * starts


@pytest.mark.parametrize(
    ("inputs", "cause", "status"),
    [
        ("{length: {shape: [2]}}", "did you mean 'lengths'", 2),
        ("{lengths: {shape: [3], value: [1, 2]}}", "has the shape [3], but 2 values", 2),
        ("{lengths: {shape: [_], value: [1]}}", "an extent in a config is a number", 2),
        ("{lengths: {shape: [1], value: [0.5]}}", "lengths", 1),
        ("{lengths: {shape: [2, 2]}}", "found no shapes", 1),
    ],
)
def test_a_wrong_config_is_named(run_test, inputs, cause, status):
    assert cause in run_test(f"{{a: {{inputs: {inputs}}}}}", status=status)
