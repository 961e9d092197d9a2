"""Drives list, check, convert and shapes as a user does, and holds the schema to their files."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import jsonschema
import yaml

ROOT = Path(__file__).resolve().parents[2]
BUILT_IN = sorted(ROOT.glob("operators/*/spec.yaml"))
FOREIGN = sorted(ROOT.glob("tests/spec/data/*.y*ml"))
SCHEMA = json.loads((ROOT / "schema/opwright.schema.json").read_text())
EXTERNAL = os.environ.get("OPWRIGHT_EXTERNAL_DATA", "")
PROGRAM = sys.argv.pop(1)


class CommandTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def opwright(self, *arguments, status=0):
        done = subprocess.run([PROGRAM, *arguments], capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def write(self, text):
        path = self.folder / "spec.yaml"
        path.write_text(text)
        return path

    def check_conversion(self, path):
        native = self.opwright("convert", path).stdout
        jsonschema.validate(yaml.safe_load(native), SCHEMA)
        self.assertEqual(self.opwright("convert", self.write(native)).stdout, native)


class SpecCommands(CommandTest):
    def test_list_names_every_built_in_spec(self):
        names = re.findall(r"^\w+$", self.opwright("list").stdout, re.MULTILINE)
        self.assertEqual(
            names, sorted(re.findall(r"name: (\w+)", "".join(map(Path.read_text, BUILT_IN))))
        )

    def test_built_in_specs_are_clean(self):
        self.opwright("check", "--strict", *BUILT_IN)
        for path in BUILT_IN:
            jsonschema.validate(yaml.safe_load(path.read_text()), SCHEMA)

    def test_every_dialect_converts(self):
        for path in BUILT_IN + FOREIGN:
            with self.subTest(path.name):
                self.check_conversion(path)

    def test_the_manuals_examples_are_clean(self):
        manual = (ROOT / "docs/spec-language.md").read_text()
        examples = re.findall(r"```yaml\n(name:.*?)```", manual, re.DOTALL)
        self.assertTrue(examples)
        for example in examples:
            self.opwright("check", "--strict", self.write(example))
            jsonschema.validate(yaml.safe_load(example), SCHEMA)

    def test_the_schema_and_check_refuse_the_same_mistakes(self):
        for mistake in [
            "inputz: {}",
            "inputs: {x: {shape: [-1]}}",
            "inputs: {x: {formats: [nchw]}}",
            "attributes: {k: {min: 1}}",
            "attributes: {k: {type: int32, min: low}}",
        ]:
            text = f"name: A\n{mistake}\n"
            self.opwright("check", self.write(text), status=1)
            self.assertFalse(jsonschema.Draft7Validator(SCHEMA).is_valid(yaml.safe_load(text)))

    def test_check_fails_on_warnings_only_when_strict(self):
        path = self.write("name: A\ntypes: {T: [int8]}\n")
        self.assertIn(f"{path}:2:9: warning", self.opwright("check", path).stdout)
        [found] = json.loads(self.opwright("check", "--strict", "--json", path, status=1).stdout)
        self.assertEqual((found["line"], found["column"], found["severity"]), (2, 9, "warning"))
        self.assertIn("1 spec ok", self.opwright("check", "absent.yaml", path, status=2).stdout)

    def test_convert_keeps_an_existing_file(self):
        path = self.write("mine")
        self.opwright("convert", FOREIGN[0], "-o", path, status=2)
        self.assertEqual(path.read_text(), "mine")
        self.opwright("convert", FOREIGN[0], "-o", path, "--force")
        self.opwright("check", path)
        self.assertEqual(list(self.folder.iterdir()), [path])

    def test_shapes_of_an_operator(self):
        call = ["shapes", "SkipGroupNorm", "--input", "X=2x64x64x320:float16", "--output", "S"]
        call += ["--input", "gamma=320", "--input", "beta=320", "--input", "skip=2x320:float16"]
        printed = self.opwright(*call, "--attr", "groups=32").stdout
        self.assertEqual(printed, "Y=2x64x64x320:float16\nS=2x64x64x320:float16\n")
        self.assertIn("C % groups", self.opwright(*call, "--attr", "groups=7", status=1).stderr)
        self.opwright(*call, "--attr", "groups", status=2)

    def test_shapes_of_a_file(self):
        pool, tpg = FOREIGN
        call = ["shapes", pool, "--input", "image_in=1x6x5", "--input", "gate=3:int32"]
        call += ["--attr", "window=2", "--attr", "mix=5x4", "--attr", "margins=0,2"]
        self.assertEqual(self.opwright(*call).stdout, "pooled=1x2x4x1:float32\n")
        call = ["shapes", tpg, "--input", "nothing=0x16", "--input", "row=16:int32"]
        self.assertIn("blur, pick", self.opwright(*call, status=2).stderr)
        printed = self.opwright(*call, "--op", "pick", status=1).stdout
        self.assertEqual(printed, "picked=?x2:int32\n")


@unittest.skipUnless(EXTERNAL, "OPWRIGHT_EXTERNAL_DATA is not set")
class ExternalSpecs(CommandTest):
    specs = Path(EXTERNAL) / "specs"

    def test_every_spec_converts(self):
        paths = sorted(self.specs.glob("*.y*ml"))
        self.assertTrue(paths)
        for path in paths:
            with self.subTest(path.name):
                self.check_conversion(path)

    def test_crop_and_resize_has_width_before_height(self):
        printed = self.opwright("check", self.specs / "CropAndResizeDynamic_PluginConfig.yaml")
        self.assertIn("puts crop_width before crop_height", printed.stdout)

    def test_every_config_of_the_built_in_operators_passes(self):
        stems = ["GroupNormalizationPlugin", "CropAndResizeDynamic", "ScatterElementsPlugin"]
        paths = [self.specs / f"{stem}_PluginConfig.yaml" for stem in stems]
        self.assertTrue(self.opwright("test", *paths).stdout.endswith("201 passed, 0 failed\n"))

    def test_the_detection_configs_pass_once_their_slips_are_mended(self):
        pairs = "stride: {value: [2, 1]}, padding: {value: [1, 0]}, dilation: {value: [1, 1]}"
        groups = "group: {value: 1}, deformable_group: {value: 1}"
        mends = {
            "EfficientNMSPlugin": ("", ""),
            # The output has a row for each box, not for each image.
            "ROIAlign": ('"X_0, X_1', '"rois_0, X_1'),
            # The required attributes are left to a golden file that is not published.
            "CustomModulatedDeformConv2d": ("options: []", f"options: {{{pairs}, {groups}}}"),
        }
        with tempfile.TemporaryDirectory() as folder:
            shutil.copy(self.specs / "EfficientNMSPlugin_PluginGoldenIO.json", folder)
            paths = [Path(folder, f"{stem}_PluginConfig.yaml") for stem in mends]
            for path, mend in zip(paths, mends.values(), strict=True):
                path.write_text((self.specs / path.name).read_text().replace(*mend))
            self.assertTrue(self.opwright("test", *paths).stdout.endswith("14 passed, 0 failed\n"))


if __name__ == "__main__":
    unittest.main(verbosity=2)
