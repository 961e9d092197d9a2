"""Our libraries in the registry of a real TensorRT runtime, which needs no GPU.

Usage: registry_test.py BUILD_FOLDER, with one version of the lean runtime's packages on the path.
"""

import ctypes
import subprocess
import sys
import unittest
from pathlib import Path

import numpy as np
import tensorrt_lean_libs

# isort: split
import tensorrt_lean_bindings as trt

BUILD = Path(sys.argv.pop(1)).resolve()
MAJOR = int(trt.__version__.partition(".")[0])
OURS = BUILD / f"lib/tensorrt-{MAJOR}/libopwright_tensorrt.so"
SAMPLE = BUILD / f"tests/tensorrt/libsample_{MAJOR}.so"
NVIDIAS = Path(tensorrt_lean_libs.__file__).with_name(f"libnvinfer_vc_plugin.so.{MAJOR}")
RELEASED = Path(__file__).resolve().parents[1] / "released/0.1.0/tensorrt"
HAS_GPU = Path("/dev/nvidiactl").exists()

FIELDS = {
    "ChannelNorm": {"mode": "l2", "activation": "gelu"},
    "CropAndResizeDynamic": {"crop_height": 7, "crop_width": 5},
    "EfficientNMS_TRT": {"iou_threshold": 0.6, "num_outputs": 4},
    "FusedGroupNorm": {"groups": 4, "pad_channels": 8},
    "GatherScatter": {"reduction": "mean", "include_self": 0},
    "GroupMoments": {"groups": 4},
    "GroupNorm": {"groups": 4},
    "GroupNormalizationPlugin": {"num_groups": 4, "eps": 1e-3},
    "ModulatedDeformConv2d": {"deformable_group": 2},
    "MultiscaleDeformableAttnPlugin_TRT": {},
    "ROIAlign_TRT": {"output_height": 7, "spatial_scale": 0.25},
    "ScatterElements": {"reduction": "add", "axis": -1},
    "ScatterElements_opwright": {"reduction": "add", "broadcast_indices": 1},
    "SkipGroupNorm": {"groups": 4, "num_outputs": 2},
}
REPLACED_IN_THE_FIRST_RELEASE = [
    ("GroupNormalizationPlugin", "1"),
    ("CropAndResizeDynamic", "1"),
    ("CropAndResizeDynamic", "2"),
    ("ScatterElements", "1"),
    ("ScatterElements", "2"),
]
REPLACED = [
    *REPLACED_IN_THE_FIRST_RELEASE,
    ("EfficientNMS_TRT", "1"),
    *(
        (name, version)
        for name in ("ModulatedDeformConv2d", "MultiscaleDeformableAttnPlugin_TRT", "ROIAlign_TRT")
        for version in "12"
    ),
]


class Incumbent(trt.IPluginCreatorV3One):
    """Holds one of NVIDIA's names, since the lean runtime comes without those plugins."""

    def __init__(self):
        super().__init__()
        self.name, self.plugin_version, self.plugin_namespace = "ScatterElements", "2", ""
        self.field_names = trt.PluginFieldCollection([])


def create(creator, values):
    kinds = {
        int: (np.int32, trt.PluginFieldType.INT32),
        float: (np.float32, trt.PluginFieldType.FLOAT32),
    }
    data = {
        name: (value.encode(), trt.PluginFieldType.CHAR)
        if isinstance(value, str)
        else (np.array([value], kinds[type(value)][0]), kinds[type(value)][1])
        for name, value in values.items()
    }
    fields = [trt.PluginField(name, *typed) for name, typed in data.items()]
    phase = [trt.TensorRTPhase.BUILD] if isinstance(creator, trt.IPluginCreatorV3One) else []
    return creator.create_plugin("layer", trt.PluginFieldCollection(fields), *phase)


def in_new_process(code):
    setup = "import tensorrt_lean_libs, tensorrt_lean_bindings as trt\n"
    return subprocess.run(
        [sys.executable, "-c", setup + code], capture_output=True, text=True, check=True
    )


class RegistryTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.registry = trt.get_plugin_registry()
        assert cls.registry.load_library(str(OURS))

    def test_every_plugin_is_found_and_created(self):
        places = [(name, "opwright") for name in FIELDS] + [
            ("GroupNorm", ""),
            ("SkipGroupNorm", ""),
        ]
        for name, namespace in places:
            with self.subTest(name=name, namespace=namespace):
                plugin = create(self.registry.get_creator(name, "1", namespace), FIELDS[name])
                core = plugin.get_capability_interface(trt.PluginCapabilityType.CORE)
                self.assertEqual(
                    (core.plugin_name, core.plugin_version, core.plugin_namespace),
                    (name, "1", namespace),
                )
                build = plugin.get_capability_interface(trt.PluginCapabilityType.BUILD)
                self.assertEqual(build.num_outputs, FIELDS[name].get("num_outputs", 1))

    def test_a_refusal_is_logged(self):
        # Only a runtime gives TensorRT a logger, and only a GPU makes a runtime.
        result = in_new_process(f"""
class Logger(trt.ILogger):
    def log(self, severity, message):
        print(severity, message)
logger = Logger()
runtime = trt.Runtime(logger) if {HAS_GPU} else None
registry = trt.get_plugin_registry()
registry.load_library({str(OURS)!r})
creator = registry.get_creator("GroupNorm", "1")
assert not creator.create_plugin("", trt.PluginFieldCollection([]), trt.TensorRTPhase.BUILD)
""")
        refusal = "GroupNorm: attribute 'groups' is required"
        if HAS_GPU:
            self.assertIn(f"Severity.ERROR {refusal}", result.stdout)
        else:
            self.assertIn(refusal, result.stderr)

    def test_the_replacement_takes_nvidias_names(self):
        incumbent = Incumbent()
        self.assertTrue(self.registry.register_creator(incumbent, ""))
        for _ in range(2):
            self.assertEqual(ctypes.CDLL(str(OURS)).opwright_replace_nvidia_plugins(None), 0)
        for name, version in REPLACED:
            with self.subTest(name=name, version=version):
                creator = self.registry.get_creator(name, version)
                kind = trt.IPluginCreator if version == "1" else trt.IPluginCreatorV3One
                self.assertIsInstance(creator, kind)
                self.assertLessEqual(set(FIELDS[name]), {f.name for f in creator.field_names})
                plugin = create(creator, FIELDS[name])
                self.assertIsNotNone(plugin)
                self.check_recorded_identity(plugin, name, version)

    def check_recorded_identity(self, plugin, name, version):
        """An engine must find a creator that `load_library` alone has registered."""
        if version == "2":
            core = plugin.get_capability_interface(trt.PluginCapabilityType.CORE)
            identity = (core.plugin_name, core.plugin_version, core.plugin_namespace)
            self.assertEqual(identity, (name, "1", "opwright"))
            return
        plugin.plugin_namespace = ""
        plugin = plugin.clone()
        identity = (plugin.plugin_type, plugin.plugin_version, plugin.plugin_namespace)
        self.assertEqual(identity, (f"{name}_IPluginV2", "1", "opwright"))
        saved = bytes(plugin.serialize())
        again = self.registry.get_creator(*identity).deserialize_plugin("layer", saved)
        self.assertEqual(bytes(again.serialize()), saved)

    def test_the_replacements_take_what_engines_of_the_first_release_hold(self):
        in_new_process(f"""
import ctypes, pathlib
assert ctypes.CDLL({str(OURS)!r}).opwright_replace_nvidia_plugins(None) == 0
for name, version in {REPLACED_IN_THE_FIRST_RELEASE}:
    creator = trt.get_plugin_registry().get_creator(name, version)
    saved = pathlib.Path({str(RELEASED)!r}, f"{{name}}.v{{int(version) + 1}}.bin").read_bytes()
    if version == "1":
        assert creator.deserialize_plugin("layer", saved)
    else:
        field = trt.PluginField("opwright", saved, trt.PluginFieldType.UNKNOWN)
        fields = trt.PluginFieldCollection([field])
        assert creator.create_plugin("layer", fields, trt.TensorRTPhase.RUNTIME)
""")

    def test_a_users_library_loads_beside_ours(self):
        self.assertTrue(self.registry.load_library(str(SAMPLE)))
        self.assertEqual(create(self.registry.get_creator("Weigh", "1"), {}).num_outputs, 1)
        self.assertTrue(create(self.registry.get_creator("Stretch", "3", "sample"), {"times": 2}))

    def test_nvidias_library_loads_beside_ours_but_must_go_before_the_replacement(self):
        result = in_new_process(f"""
import ctypes
registry = trt.get_plugin_registry()
assert registry.load_library({str(OURS)!r})
nvidias = registry.load_library({str(NVIDIAS)!r})
assert nvidias and registry.get_creator("ROIAlign_TRT", "2")
replace = ctypes.CDLL({str(OURS)!r}).opwright_replace_nvidia_plugins
assert replace(None) == 1 and registry.get_creator("ROIAlign_TRT", "1") is None
registry.deregister_library(nvidias)
assert replace(None) == 0
""")
        self.assertIn("deregister that library first", result.stderr)

    def test_it_registers_itself_only_if_asked(self):
        for setting, found in (("0", "False"), ("1", "True")):
            result = in_new_process(f"""
import ctypes, os
os.environ["OPWRIGHT_TENSORRT_REGISTER"] = "{setting}"
ctypes.CDLL({str(OURS)!r})
print(trt.get_plugin_registry().get_creator("GroupNorm", "1", "opwright") is not None)
""")
            self.assertEqual(result.stdout.split(), [found])

    def test_a_library_can_be_unloaded_and_loaded_again(self):
        in_new_process(f"""
registry = trt.get_plugin_registry()
registry.deregister_library(registry.load_library({str(OURS)!r}))
assert registry.get_creator("GroupNorm", "1") is None
assert registry.load_library({str(OURS)!r}) and registry.get_creator("GroupNorm", "1")
""")

    def test_the_library_for_another_version_says_so(self):
        other = BUILD / f"lib/tensorrt-{21 - MAJOR}/libopwright_tensorrt.so"
        if not other.exists():
            self.skipTest(f"{other} was not built")
        result = in_new_process(f"trt.get_plugin_registry().load_library({str(other)!r})")
        self.assertIn(f"load the one in tensorrt-{MAJOR}/", result.stderr)


if __name__ == "__main__":
    unittest.main()
