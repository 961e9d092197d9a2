"""`opwright test` on NVIDIA's own ROIAlign_TRT, from the lean runtime's package. It needs a GPU.

Usage: nvidia_plugin_test.py BUILD_FOLDER, with that package on the path.
"""

import base64
import importlib.util
import io
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

OPWRIGHT = Path(sys.argv.pop(1)) / "bin/opwright"
PACKAGE = Path(importlib.util.find_spec("tensorrt_lean_libs").origin).parent
(LIBRARY,) = PACKAGE.glob("libnvinfer_vc_plugin.so.*")
PUBLISHED = Path(os.environ.get("OPWRIGHT_EXTERNAL_DATA", "")) / "specs/ROIAlign_PluginConfig.yaml"

SPEC = """
name: ROIAlign_TRT
version: "2"
inputs:
  X: {type: float32, shape: [N, C, H, W]}
  rois: {type: float32, shape: [R, 4]}
  batch_indices: {type: int32, shape: [R]}
outputs:
  Y: {type: float32, shape: [R, C, output_height, output_width]}
attributes:
  output_height: {type: int32}
  output_width: {type: int32}
  mode: {type: int32, default: 1, doc: Averages.}
  coordinate_transformation_mode: {type: int32, default: 1, doc: Shifts by half a pixel.}
  sampling_ratio: {type: int32, default: 2}
tests:
  golden_file: golden.json
  configs: {planes: {types: {X: float32}}}
"""


def saved(array, dtype=np.float32):
    file = io.BytesIO()
    np.save(file, array.astype(dtype))
    return {"polygraphy_class": "ndarray", "array": base64.b64encode(file.getvalue()).decode()}


def golden_case(height, width):
    """Each channel is a plane, whose average over a bin is its value at the bin's centre."""

    def plane(image, channel, y, x):
        return 100 * image + channel + (channel + 1) * y - 0.5 * x

    rois = np.array([[1, 2, 9, 8], [3.5, 1, 7, 10], [2, 2, 4, 3]])
    images = np.array([1, 0, 1])
    roi, channel, row, column = np.indices((len(rois), 4, height, width))
    x1, y1, x2, y2 = (rois[roi, corner] - 0.5 for corner in range(4))
    y = y1 + (row + 0.5) * (y2 - y1) / height
    x = x1 + (column + 0.5) * (x2 - x1) / width
    return {
        "inputs": {
            "X": saved(plane(*np.indices((2, 4, 12, 11)))),
            "rois": saved(rois),
            "batch_indices": saved(images, np.int32),
        },
        "attributes": {"output_height": height, "output_width": width},
        "outputs": {"Y": saved(plane(images[roi], channel, y, x))},
    }


def run(spec):
    command = [OPWRIGHT, "test", spec, "--host", "tensorrt", "--library", LIBRARY]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if "was left out" in result.stderr or " on cpu\n" in result.stdout:
        raise unittest.SkipTest(result.stderr or "there is no GPU")
    return result.stdout + result.stderr


class NvidiaPluginTest(unittest.TestCase):
    def test_it_gives_the_right_answers(self):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            cases = [golden_case(2, 3), golden_case(5, 1)]
            (folder / "golden.json").write_text(json.dumps({"planes": cases}))
            (folder / "spec.yaml").write_text(SPEC)
            self.assertIn("\n2 passed, 0 failed", run(folder / "spec.yaml"))

    @unittest.skipUnless(PUBLISHED.exists(), "OPWRIGHT_EXTERNAL_DATA has no spec of ROIAlign")
    def test_external_spec_has_the_wrong_first_extent(self):
        self.assertRegex(run(PUBLISHED), r"Y: it is 11x13x2x3:float32 but should be 3x13x2x3")


if __name__ == "__main__":
    unittest.main(verbosity=2)
