"""`run`, `test` and `bench` as a user types them, with NumPy writing and reading the files."""

import importlib.util
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

import numpy as np

OPWRIGHT = os.environ["OPWRIGHT"]


class CommandTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def opwright(self, *arguments, status=0):
        result = subprocess.run(
            [OPWRIGHT, *arguments], cwd=self.folder, capture_output=True, text=True, check=False
        )
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result.stdout + result.stderr

    def write(self, name, value):
        (self.folder / name).write_text(json.dumps(value))


class Run(CommandTest):
    def run_op(self, op, inputs, *arguments, status=0, version=None):
        for name, array in inputs.items():
            with open(self.folder / f"{name}.npy", "wb") as file:
                np.lib.format.write_array(file, array, version)
        given = [f"--input={name}={name}.npy" for name in inputs]
        return self.opwright("run", op, *given, *arguments, status=status)

    def scatter(self, *arguments, index=0, **options):
        inputs = {
            "data": np.float32([1, 2]),
            "indices": np.int64([index]),
            "updates": np.float32([5]),
        }
        return self.run_op("ScatterElements", inputs, *arguments, **options)

    def test_skip_group_norm_matches_numpy(self):
        random = np.random.default_rng(0)
        x, skip = random.standard_normal((2, 2, 5, 6), np.float32)
        gamma, beta = random.standard_normal((2, 6), np.float32)
        inputs = {"X": x, "gamma": gamma, "beta": beta, "skip": skip}
        self.run_op("SkipGroupNorm", inputs, "--attr=groups=1", "--output=Y=y", "--output=S=s")
        total = np.float64(x + skip)
        centred = total - total.mean((1, 2), keepdims=True)
        y = centred / np.sqrt(total.var((1, 2), keepdims=True) + 1e-5) * gamma + beta
        np.testing.assert_array_equal(np.load(self.folder / "s"), total)
        np.testing.assert_allclose(np.load(self.folder / "y"), y, 1e-5, 1e-5)

    def test_every_way_numpy_saves_an_array(self):
        for dtype in "<f4", ">f4", ">f2", "<i4", ">i8":
            for version, order in ((1, 0), "C"), ((2, 0), "F"), ((3, 0), "F"):
                data = np.arange(24).reshape(2, 3, 4).astype(dtype, order=order)
                inputs = {"data": data, "indices": np.zeros((0, 3, 4), "i4"), "updates": data[:0]}
                arguments = "--output=output=o.npy", "--force"
                self.run_op("ScatterElements", inputs, *arguments, version=version)
                saved = np.load(self.folder / "o.npy")
                np.testing.assert_array_equal(saved, data.astype(dtype[1:]), strict=True)

    def test_only_force_replaces_a_file(self):
        self.assertIn("--force", self.scatter("--output=output=data.npy", status=2))
        self.assertEqual(np.load(self.folder / "data.npy").tolist(), [1, 2])
        self.scatter("--output=output=data.npy", "--force")
        self.assertEqual(np.load(self.folder / "data.npy").tolist(), [5, 2])

    def test_a_replaced_file_keeps_its_links_and_permissions(self):
        private, link = self.folder / "private.npy", self.folder / "link.npy"
        private.touch(0o600)
        link.symlink_to(private)
        self.scatter("--output=output=link.npy", "--force")
        self.assertEqual(np.load(private).tolist(), [5, 2])
        self.assertEqual(private.stat().st_mode & 0o777, 0o600)

    def test_a_failure_writes_nothing(self):
        self.assertIn("indices", self.scatter("--output=output=o.npy", index=2, status=1))
        self.assertIn("'output'", self.scatter("--output=outptu=o.npy", status=1))
        self.scatter("--output=output=o.npy", "--output=other=no/folder.npy", status=2)
        self.assertEqual(len(list(self.folder.iterdir())), 3)


def scatter_case(name, expected):
    def tensor(dtype, values):
        return {
            "dtype": dtype,
            "shape": [len(values)],
            "data": {"kind": "values", "values": values},
        }

    inputs = {
        "data": tensor("int32", [1, 2]),
        "indices": tensor("int64", [1]),
        "updates": tensor("int32", [5]),
    }
    return {"name": name, "inputs": inputs, "outputs": {"output": tensor("int32", expected)}}


class Test(CommandTest):
    ODD_NAME = "-it's $(wrong) <&\"é>"

    def setUp(self):
        super().setUp()
        cases = [scatter_case("right", [1, 5]), scatter_case(self.ODD_NAME, [1, 7])]
        self.write("my cases.json", {"cases": cases})

    def test_a_failure_prints_the_command_that_repeats_it(self):
        output = self.opwright("test", "my cases.json", status=1)
        self.assertIn("1 of 2 elements are off; the worst, at [1], is 5 but should be 7", output)
        self.assertTrue(output.endswith("\n1 passed, 1 failed\n"), output)
        command = output.split("repeat: ")[1].splitlines()[0]
        again = subprocess.run(
            command, shell=True, cwd=self.folder, capture_output=True, text=True, check=False
        )
        self.assertTrue(again.stdout.endswith("\n0 passed, 1 failed\n"), again)

    def test_junit_keeps_names_and_replaces_only_a_report(self):
        for _ in range(2):
            self.opwright("test", "my cases.json", "--junit", "r.xml", status=1)
        report = ElementTree.parse(self.folder / "r.xml").getroot()
        self.assertEqual((report.get("tests"), report.get("failures")), ("2", "1"))
        self.assertEqual(report.find(".//failure/..").get("name"), self.ODD_NAME)
        self.opwright("test", "my cases.json", "--junit", "my cases.json", status=2)

    def test_a_name_cannot_spoil_a_report_or_steer_the_terminal(self):
        latin_1 = os.fsdecode(b"caf\xe9.json")
        self.write(latin_1, {"cases": [scatter_case("\x1b[2J", [1, 7])]})
        self.assertIn("FAILED  [2J", self.opwright("test", latin_1, "--junit=r.xml", status=1))
        self.assertEqual(
            ElementTree.parse(self.folder / "r.xml").getroot()[0].get("name"), "caf?.json"
        )

    def test_no_cases_is_no_success(self):
        self.write("none.json", {"op": "GroupNorm", "cases": []})
        self.opwright("test", "none.json", status=1)
        output = self.opwright("test", "my cases.json", "--case", "rihgt", status=2)
        self.assertIn("did you mean 'right'", output)

    def test_only_skipped_cases_is_no_success(self):
        stray = scatter_case("stray", [1, 5]) | {"attrs": {"stray": 1}, "error": "stray"}
        self.write("c.json", {"cases": [stray, scatter_case("right", [1, 5])]})
        command = "test", "c.json", "--host=onnxruntime", "--device=cpu"
        (runtime,) = importlib.util.find_spec("onnxruntime").submodule_search_locations
        with mock.patch.dict(os.environ, OPWRIGHT_ONNXRUNTIME=runtime):
            self.assertIn("1 skipped", self.opwright(*command))
            self.assertIn("0 passed, 0 failed", self.opwright(*command, "--case=stray", status=1))

    def test_the_operator_comes_from_the_option_or_the_file_name(self):
        for name in "any.json", "GroupNormalizationPlugin.test.json":
            self.write(name, {"cases": [{"name": "n", "inputs": {}, "error": "required"}]})
        self.assertIn("--op", self.opwright("test", "any.json", status=2))
        self.assertIn("of GroupNorm on", self.opwright("test", "any.json", "--op", "GroupNorm"))
        output = self.opwright("test", "GroupNormalizationPlugin.test.json")
        self.assertIn("of GroupNormalizationPlugin on", output)


class Candidates(CommandTest):
    def bench(self, *arguments, status=0, **keys):
        line = {"name": "a", "op": "group_norm", "nchw": [1, 64, 64, 64], "groups": 2, **keys}
        self.write("w.jsonl", line)
        return self.opwright("bench", "w.jsonl", "--device=cpu", *arguments, status=status)

    def test_each_is_timed_once(self):
        self.assertEqual(self.bench().count("STRATEGY="), 1)
        printed = self.bench("--candidates")
        self.assertEqual([printed.count(f"STRATEGY={name}") for name in ("fused", "split")], [1, 1])
        self.assertRegex(printed, "default is within 10% of the best candidate on [01] of 1 prob")

    def test_a_green_context_needs_a_gpu(self):
        self.assertIn("needs a GPU", self.bench("--multiprocessors=16", status=2))

    def test_a_tunable_that_the_operator_lacks_is_refused(self):
        printed = self.bench(tunables={"WORKER": 2}, status=2)
        self.assertIn("GroupNorm has no tunable 'WORKER'; did you mean 'WORKERS'?", printed)


class Tune(CommandTest):
    def tune(self, *lines, options=(), status=0):
        (self.folder / "w.jsonl").write_text("\n".join(map(json.dumps, lines)))
        return self.opwright("tune", "w.jsonl", "--device=cpu", "-ot.json", *options, status=status)

    def test_the_file_is_for_this_device_and_replaces_another_only_under_force(self):
        line = {"name": "a", "op": "group_norm", "nchw": [1, 4, 9], "groups": 2}
        wrong = scatter_case("wrong", [0, 0]) | {"op": "ScatterElements"}
        self.assertIn("t.json is not written", self.tune(wrong, status=1))
        with mock.patch.dict(os.environ, OPWRIGHT_NUM_THREADS="3", OPWRIGHT_TUNING="missing"):
            printed = self.tune(line, wrong, line, status=1)
        self.assertIn("the same call as an earlier workload", printed)
        self.assertIn("1 of 3 failed", printed)
        written = json.loads((self.folder / "t.json").read_text())
        self.assertTrue(written["device"].endswith(", 3 threads"))

        self.assertIn("pass --force", self.tune(line, status=2))
        self.assertEqual(json.loads((self.folder / "t.json").read_text()), written)
        self.assertIn("changes 0 of 1 call", self.tune(line, options=["--force"]))


class Bench(CommandTest):
    def test_family_and_generic_lines_are_timed(self):
        generic = scatter_case('a "generic" line', [1, 5]) | {"op": "ScatterElements"}
        family = {"name": "norm", "op": "group_norm", "nchw": [1, 4, 9], "groups": 2}
        wrong = scatter_case("wrong", [0, 0]) | {"op": "ScatterElements"}
        (self.folder / "w.jsonl").write_text("\n".join(map(json.dumps, [wrong, generic, family])))
        (self.folder / "p.csv").write_text("workload,best_peer_us\nnorm,1\n")

        output = self.opwright("bench", "w.jsonl", "--json", "r.json", "--peers", "p.csv", status=1)
        self.assertIn("all (1): geometric mean", output)
        failed, *timed = json.loads((self.folder / "r.json").read_text())
        self.assertIsNone(failed["us"])
        self.assertEqual([row["name"] for row in timed], [generic["name"], "norm"])
        self.assertTrue(all(row["us"] > 0 and row["floor_us"] > 0 for row in timed))

        self.opwright("bench", "w.jsonl", "--json", "r.json", "--filter", "norm")
        self.assertEqual(len(json.loads((self.folder / "r.json").read_text())), 1)
        self.opwright("bench", "w.jsonl", "--json", "w.jsonl", status=2)
        self.opwright("bench", "w.jsonl", "--filter", "nothing", status=2)


if __name__ == "__main__":
    unittest.main()
