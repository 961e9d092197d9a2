"""A generated library takes the place of NVIDIA's own plugins in a real TensorRT registry.

Usage: replacement_test.py BUILD_FOLDER, with one version of the lean runtime on the path.
"""

import ctypes
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import tensorrt_lean_libs

# isort: split
import tensorrt_lean_bindings as trt

BUILD = Path(sys.argv.pop(1)).resolve()
MAJOR = int(trt.__version__.partition(".")[0])
NVIDIAS = Path(tensorrt_lean_libs.__file__).with_name(f"libnvinfer_vc_plugin.so.{MAJOR}")

SPEC = """
operators:
  - &first
    name: ROIAlign_TRT
    version: "1"
    interface: IPluginV2DynamicExt
    inputs: {X: {type: float32}}
    outputs: {Y: {like: X}}
    attributes: {only_ours: {type: int32, default: 0}}
  - {<<: *first, version: "2", interface: IPluginV3, namespace: mine}
"""


def build(folder):
    (folder / "spec.yaml").write_text(SPEC)
    for command in (
        [BUILD / "bin/opwright", "generate", "spec.yaml", "-o", ".", "--name=align"],
        ["cmake", "-Bbuild", f"-Dopwright_ROOT={BUILD}", "-DOPWRIGHT_CUDA=OFF"],
        ["cmake", "--build", "build", "-j2", "--target", f"align_tensorrt_{MAJOR}"],
    ):
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return folder / f"build/tensorrt-{MAJOR}/libalign_tensorrt.so"


def field_names(creator):
    return {field.name for field in creator.field_names}


class ReplacementTest(unittest.TestCase):
    def test_both_interfaces_are_replaced_and_record_their_own_identity(self):
        registry = trt.get_plugin_registry()
        with tempfile.TemporaryDirectory() as folder:
            library = ctypes.CDLL(str(build(Path(folder))))
        # The lean runtime lacks initLibNvInferPlugins, so this registers a creator as that does.
        ctypes.CDLL(str(NVIDIAS))
        handle = registry.load_library(str(NVIDIAS))
        theirs = registry.get_creator("ROIAlign_TRT", "2")
        # What `load_library` has brought cannot be displaced, and the call then changes nothing.
        self.assertEqual(library.opwright_replace_nvidia_plugins(None), 1)
        self.assertIsNone(registry.get_creator("ROIAlign_TRT", "1", "align"))
        registry.deregister_library(handle)
        self.assertTrue(registry.register_creator(theirs, ""))
        self.assertIn("spatial_scale", field_names(registry.get_creator("ROIAlign_TRT", "2")))
        self.assertEqual(library.opwright_replace_nvidia_plugins(None), 0)

        old, new = (registry.get_creator("ROIAlign_TRT", version) for version in "12")
        self.assertEqual((field_names(old), field_names(new)), ({"only_ours"}, {"only_ours"}))
        no_fields = trt.PluginFieldCollection([])
        plugin = new.create_plugin("layer", no_fields, trt.TensorRTPhase.BUILD)
        core = plugin.get_capability_interface(trt.PluginCapabilityType.CORE)
        self.assertEqual((core.plugin_version, core.plugin_namespace), ("2", "mine"))

        # Its spec has no namespace, so it takes the library's name.
        plugin = old.create_plugin("layer", no_fields)
        self.assertEqual(plugin.plugin_namespace, "align")
        creator = registry.get_creator("ROIAlign_TRT", "1", "align")
        self.assertTrue(creator.deserialize_plugin("layer", bytes(plugin.serialize())))


if __name__ == "__main__":
    unittest.main()
