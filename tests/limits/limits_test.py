"""What a file from anybody can make the command do. It prints each run's time and memory."""

import json
import os
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

OPWRIGHT = os.environ["OPWRIGHT"]
MOST_MEGABYTES = 200

# A child's peak memory starts from its parent's, so a small process starts the command.
MEASURE = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""
SCATTER = """
name: ScatterElements
inputs: {data: {}, indices: {}, updates: {}}
outputs: {output: {like: data}}
attributes: {axis: {type: int32}, reduction: {type: string}}
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(label, *arguments, stdin=None):
    command = [sys.executable, "-IS", "-c", MEASURE, OPWRIGHT, *arguments]
    printed = subprocess.check_output(command, stdin=stdin, stderr=subprocess.STDOUT, text=True)
    status, seconds, kilobytes = printed.rsplit(maxsplit=3)[-3:]
    megabytes = int(kilobytes) / 1000
    print(f"\n{label:32} {float(seconds):5.2f} s {megabytes:4.0f} MB", end=" ")
    assert megabytes < MOST_MEGABYTES
    return int(status), printed, megabytes


def listed(form, count):
    return ", ".join(form.replace("#", str(i)) for i in range(count))


def configs(attributes):
    return SCATTER + f"tests: {{configs: {{c: {{attributes: {{{attributes}}}}}}}}}"


def crop_case(name="c", size=2, shape=(1, 1, 2, 2), **maps):
    inputs = {
        "feature_maps": {"dtype": "float32", "shape": shape, **maps},
        "rois": {"dtype": "float32", "shape": [1, 1, 4]},
    }
    return {"name": name, "attrs": {"crop_height": size, "crop_width": size}, "inputs": inputs}


def case_file(*cases, **root):
    return json.dumps({"op": "CropAndResizeDynamic", "cases": cases, **root})


# Each is a file's text, and the limit that `test` must name.
PAST_A_LIMIT = {
    "large.yaml": (lambda: "#" * 600_000, "524288 bytes"),
    "nested.yaml": (lambda: "[" * 500_000, "32"),
    "aliases.yaml": (
        lambda: (
            "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(29))
        ),
        "200000 values",
    ),
    "aliased_text.yaml": (
        lambda: (
            f"A: {{plugin_type: IPluginV2, inputs: {{x: &x {{shape: {'1x' * 100_000}1}}, "
            f"{listed('x#: *x', 50)}}}}}"
        ),
        "200000 values",
    ),
    "values.yaml": (lambda: f"[{'1,' * 250_000}]", "200000 values"),
    "entries.yaml": (
        lambda: f"{{name: A, inputs: {{{listed('x#: {}', 30_000)}}}}}",
        "1024 entries",
    ),
    "tokens.yaml": (lambda: f"{{name: A, require: [{'(' * 500_000}]}}", "256 tokens"),
    "errors.yaml": (
        lambda: f"A: {{plugin_type: IPluginV2, inputs: {{x: {{shape: {'ax' * 250_000}}}}}}}",
        "500 errors",
    ),
    "long_names.yaml": (
        lambda: (
            f"{{name: A, attributes: {{{listed('a' * 90 + '#: {type: int8}', 999)}}}, "
            f"require: [{listed('b' * 90 + '#', 999)}]}}"
        ),
        "500 errors",
    ),
    "warnings.yaml": (
        lambda: (
            f"{{name: A, versions: {{1: {{inputs: [{listed('input#', 999)}], configs: {{"
            f"c: &c {{attribute_options: {{{listed('stray#: 1', 999)}}}}}, "
            f"{listed('c#: *c', 99)}}}}}}}}}"
        ),
        "2000 warnings",
    ),
    "cases.yaml": (
        lambda: configs(
            f"axis: {{one_of: [{listed('#', 999)}]}}, reduction: {{one_of: [{listed('#', 999)}]}}"
        ),
        "10000 cases",
    ),
    "weights.yaml": (lambda: configs("axis: {shape: [99999, 99999]}"), "16777216 attribute"),
    "strings.yaml": (
        lambda: configs(f"axis: {{one_of: [{listed('#', 999)}]}}, reduction: {'a' * 400_000}"),
        "16777216 attribute",
    ),
    "large.json": (lambda: " " * (65 << 20), "67108864 bytes"),
    "nested.json": (lambda: "[" * (60 << 20), "64 deep"),
    "values.json": (lambda: f"[{'{},' * (20 << 20)}", "2000000 keys and values"),
    "input.json": (lambda: case_file(crop_case(shape=[9999] * 4)), "8589934592 elements"),
    "output.json": (lambda: case_file(crop_case(size=10**6)), "8589934592 elements"),
    "rank.json": (lambda: case_file(crop_case(shape=[1] * 10**6)), "64 axes"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_file_past_a_limit_is_refused(name):
    make, limit = PAST_A_LIMIT[name]
    Path(name).write_text(make())
    status, printed, _ = run(name, "test", name, "--device=cpu")
    Path(name).unlink()
    assert status in (1, 2)
    assert f"limit of {limit}" in printed


def test_a_file_with_no_end_is_refused():
    assert "limit of 67108864 bytes" in run("/dev/zero", "test", "/dev/zero")[1]


def test_workloads_that_expand_too_far_are_refused():
    sweep = dict.fromkeys("ABCD", list(range(10)))
    Path("w.jsonl").write_text(json.dumps({"name": "w", "op": "", "tunables": [sweep] * 999}))
    assert "limit of 100000 runs" in run("sweep.jsonl", "bench", "w.jsonl")[1]


def test_functions_that_double_at_every_call_are_refused():
    text = '<ir_version: 10, opset_import: ["l": 1]> g (float x) => (float y) { y = l.F0(x) }'
    for i in range(30):
        text += f'<domain: "l"> F{i} (a) => (c) {{ b = l.F{i + 1}(a)  c = l.F{i + 1}(b) }}'
    onnx.save(onnx.parser.parse_model(text), "m.onnx")
    assert "over 2097152 nodes" in run("calls.onnx", "extract", "m.onnx")[1]


def npy_start(shape):
    header = f"{{'descr': '<f4', 'fortran_order': True, 'shape': {shape}}}".encode()
    return b"\x93NUMPY\2\0" + len(header).to_bytes(4, "little") + header


# Each is how a file that has no end starts, and what `run` must say.
ENDLESS_ARRAYS = {
    "zeros": (b"", "not a .npy file"),
    "header": (b"\x93NUMPY\2\0\xff\xff\xff\xff", "limit of 65536 bytes"),
    "rank": (npy_start((1,) * 65), "limit of 64 axes"),
    "size": (npy_start((1 << 40,)), "limit of 68719476736 bytes"),
    "data": (npy_start((2, 2)), "but it has more"),
}


@pytest.mark.parametrize("name", ENDLESS_ARRAYS)
def test_an_array_with_no_end_is_refused(name):
    start, words = ENDLESS_ARRAYS[name]
    Path("start").write_bytes(start)
    arguments = "run", "GroupNorm", "--input=X=/dev/stdin", "--output=Y=y.npy", "--device=cpu"
    with subprocess.Popen(["cat", "start", "/dev/zero"], stdout=subprocess.PIPE) as cat:
        assert words in run(f"{name}.npy", *arguments, stdin=cat.stdout)[1]


def operators(count):
    return "---".join(SCATTER.replace("ScatterElements", f"Op{i}") for i in range(count))


def shared_fixture(count):
    data = {"kind": "cycle", "values": {"$ref": "#/fixtureArrays/a"}}
    cases = [crop_case(f"c{i}", data=data) for i in range(count)]
    return case_file(*cases, fixtureArrays={"a": [0.5] * 100 * count})


# Each is a file's text by its count of something, a large count in real use, and a command.
GROWING = {
    "operators.yaml": (operators, 200, ["check"]),
    "configs.yaml": (
        lambda count: configs(f"axis: 0, reduction: {{one_of: [{listed('add', count)}]}}").replace(
            "{c: {", "{c: {types: {indices: int64}, "
        ),
        100,
        ["test", "--device=cpu"],
    ),
    "cases.json": (shared_fixture, 500, ["test", "--device=cpu"]),
}


@pytest.mark.parametrize("name", GROWING)
def test_memory_grows_in_proportion(name):
    make, count, command = GROWING[name]
    peaks = []
    for size in count, 10 * count:
        Path(name).write_text(make(size))
        status, printed, megabytes = run(f"{name}, {size}", *command, name)
        assert status == 0, printed
        peaks.append(megabytes)
    assert peaks[1] < 10 * peaks[0]
