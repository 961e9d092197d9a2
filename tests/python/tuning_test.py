"""A call that a host records can be tuned, and that host then finds it in the file."""

import json
import subprocess
from pathlib import Path

import numpy as np
import opwright
import pytest


def through_numpy(x):
    return opwright.group_norm(x, 2)


def through_torch(x):
    torch = pytest.importorskip("torch")
    return opwright.group_norm(torch.from_numpy(x), 2).numpy()


def through_onnxruntime(x):
    onnxruntime, onnx = pytest.importorskip("onnxruntime"), pytest.importorskip("onnx")
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["ai.opwright": 1]>
        norm (float[N, C, P] x) => (float[N, C, P] y) {
            y = ai.opwright.GroupNorm <groups = 2, channels_last = 0> (x)
        }""")
    options = onnxruntime.SessionOptions()
    options.register_custom_ops_library(opwright.onnxruntime_library())
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, {"x": x})[0]


# Each has a shape that no other test has, since a plan that is cached is not made again.
@pytest.mark.parametrize(
    ("host", "pixels"), [(through_numpy, 131), (through_torch, 137), (through_onnxruntime, 139)]
)
def test_a_host_records_its_call_and_reads_the_tuning(host, pixels, tmp_path, monkeypatch):
    x = np.random.default_rng(0).standard_normal((1, 6, pixels), np.float32)
    calls, tuning = tmp_path / "calls.jsonl", tmp_path / "tuning.json"
    monkeypatch.setenv("OPWRIGHT_TUNING", str(tuning))
    monkeypatch.setenv("OPWRIGHT_RECORD", str(calls))
    with pytest.raises(Exception, match=f"OPWRIGHT_TUNING: cannot read {tuning}"):
        host(x)
    (line,) = map(json.loads, calls.read_text().splitlines()[1:])
    assert line["inputs"] == {"X": {"dtype": "float32", "shape": [1, 6, pixels]}}

    command = Path(opwright.cmake_prefix()) / "bin/opwright"
    subprocess.run([command, "tune", calls, "-o", tuning, "--device=cpu"], check=True)
    grouped = x.reshape(2, -1)
    want = (grouped - grouped.mean(1, keepdims=True)) / grouped.std(1, keepdims=True)
    np.testing.assert_allclose(host(x), want.reshape(x.shape), atol=1e-4)
