"""The spec, the models and the project that 0.1.0 wrote all still work."""

import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import yaml
from projects import PREFIX, build, configure, opwright, run

STORED = Path(__file__).parent / "0.1.0"


def test_a_spec_is_read_whole():
    spec = STORED / "spec.yaml"
    assert yaml.safe_load(opwright("convert", spec)) == yaml.safe_load(spec.read_text())
    shapes = opwright("shapes", spec, "--input=x=2x5x7", "--input=size=3:int64")
    assert shapes == "y=2x5x7:float32\nz=6x3x1x7:int32\n"


@pytest.mark.parametrize("name", ["for_onnxruntime", "for_tensorrt", "exported"])
def test_a_model_gives_what_the_original_does(name):
    random = np.random.default_rng(0)
    shapes = {"x": (3, 8, 4, 5), "w": (8,), "b": (8,)}
    feed = {name: random.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    feed["i"] = np.int64([2, 0, 2]).reshape(3, 1, 1, 1)
    want = onnxruntime.InferenceSession(STORED / "models/original.onnx").run(None, feed)
    options = onnxruntime.SessionOptions()
    options.register_custom_ops_library(str(PREFIX / "lib/libopwright_onnxruntime.so"))
    got = onnxruntime.InferenceSession(STORED / f"models/{name}.onnx", options).run(None, feed)
    np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-5)


def test_a_project_builds_and_passes_in_every_runtime(tmp_path):
    project = shutil.copytree(STORED / "project", tmp_path / "take[v2]")
    configure(project, f"-Dopwright_ROOT={PREFIX}")
    build(project)
    output = run("ctest", "--test-dir", project / "build", "--output-on-failure")
    for test in ("take.native.cpu", "take.onnxruntime.cpu"):
        assert any(test in line and "Passed" in line for line in output.splitlines()), output
