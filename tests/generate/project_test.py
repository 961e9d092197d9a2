"""One project's life: built as generated, then given a kernel and a shape rule."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from projects import DATA, PREFIX, build, configure, libraries, opwright, run

LIBRARY = "--library=build/libawkward.so"


def doctor(folder, inputs, library, status):
    x, y = (
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
        for name, shape in [("x", [5, 2]), ("y", None)]
    )
    graph = onnx.helper.make_graph([onnx.helper.make_node("Echo", inputs, ["y"])], "g", [x], [y])
    opsets = [onnx.helper.make_opsetid("", 18)]
    onnx.save(onnx.helper.make_model(graph, opset_imports=opsets, ir_version=10), folder / "m.onnx")
    return opwright("doctor", "m.onnx", "--library", library, cwd=folder, status=status)


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a folder") / "awkward[v2]"
    opwright("generate", DATA / "awkward.tpg.yml", "-o", folder, "--name=awkward")
    configure(folder, "-DCMAKE_CXX_FLAGS=-Wall -Werror")
    build(folder)
    # What it did then, since the tests that follow change it.
    tested = opwright("test", "spec.yaml", LIBRARY, "--device=cpu", cwd=folder, status=1)
    return (
        folder,
        tested,
        [
            doctor(folder, ["x", "x"], path, 1)
            for path in libraries(folder / "build", "awkward")[::2]
        ],
    )


@pytest.fixture(scope="module")
def project(fresh):
    folder, *_ = fresh
    spec = folder / "spec.yaml"
    text = spec.read_text().replace("[batch, _]", "[batch, 11]")
    spec.write_text(text.replace("- name: Echo\n", "- name: Echo\n    domain: ai.onnx\n"))
    assert "ai.onnx" in spec.read_text()
    shutil.copy(DATA / "echo.cpp", folder / "src")
    (folder / "src/echo.cu").unlink()
    build(folder)
    return folder


def run_echo(project, values, *arguments, status=0):
    np.save(project / "x.npy", np.float32([[value, 0] for value in values]))
    tensors = ["--input=input.3=x.npy", "--input=input_3=x.npy", "--output=class=y.npy", "--force"]
    return opwright(
        "run", "Echo", LIBRARY, "--device=cpu", *tensors, *arguments, cwd=project, status=status
    )


def test_nothing_passes_before_it_is_written(fresh):
    _, output, diagnoses = fresh
    assert "error_x_op::cpu is not implemented" in output
    assert "no rule for the shape of output 'class'" in output
    assert "\n0 passed" in output
    assert all("no rule for the shape of output 'class'" in said for said in diagnoses)


def test_attributes_arrive_typed_with_their_defaults(project):
    run_echo(project, [8, 9])
    assert np.load(project / "y.npy")[1].tolist() == [9, 0.25, 1.5, 2, -3, 4, 0, 7, 0.5, 1, 200]
    run_echo(project, [8], "--attr=x.y=3", "--attr=pads=1,2", "--attr=int=-128")
    assert np.load(project / "y.npy")[0].tolist() == [8, 3, 1.5, 2, -3, 4, -128, 2, 0.5, 1, 100]


def test_what_a_kernel_throws_on_any_thread_reaches_the_caller(project):
    assert "a negative input" in run_echo(project, [1] * 50 + [-1], status=1)


def test_the_commands_know_the_librarys_operators(project):
    listed = opwright("list", LIBRARY, cwd=project)
    assert (
        "Echo\n" in listed and '../../"); #error ${X} */ \\\n' in listed and "GroupNorm" in listed
    )
    inputs = ["--input=input.3=5x2", "--input=input_3=5x2"]
    assert opwright("shapes", "Echo", LIBRARY, *inputs, cwd=project) == "class=5x11:float32\n"
    tensor = {"dtype": "float32", "shape": [64, 2], "data": {"kind": "cycle", "values": [1]}}
    line = {"name": "small", "op": "Echo", "inputs": {"input.3": tensor, "input_3": tensor}}
    (project / "w.jsonl").write_text(json.dumps(line))
    opwright("bench", "w.jsonl", LIBRARY, "--device=cpu", "--json=w.json", cwd=project)
    assert json.loads((project / "w.json").read_text())[0]["us"] > 0


def test_doctor_holds_a_model_to_each_library(project):
    for library in libraries(project / "build", "awkward"):
        assert doctor(project, ["x", "x"], library, 0).endswith("0 problems\n")
        assert "input count" in doctor(project, ["x"], library, 1)


def test_the_cpu_function_is_known_for_its_own_reference(project):
    tensor = {"dtype": "float32", "shape": [3, 2], "data": {"kind": "cycle", "values": [1]}}
    case = {"name": "a", "inputs": {"input.3": tensor, "input_3": tensor}, "outputs": {"class": {}}}
    (project / "c.json").write_text(json.dumps({"op": "Echo", "cases": [case]}))
    output = opwright("test", "c.json", LIBRARY, "--device=cpu", cwd=project)
    assert "its own reference" in output
    assert output.endswith("1 passed, 0 failed, but nothing independent was compared\n")


def test_attributes_arrive_through_every_runtime(project):
    tensor = {"dtype": "float32", "shape": [1, 2], "data": {"kind": "cycle", "values": [9]}}
    row = {"kind": "values", "values": [9, 3, 1.5, 0.5, -3, 4, -128, 2, 0.5, 1, 100]}
    case = {
        "name": "some_given",
        "attrs": {"x.y": 3.0, "half": 0.5, "pads": [1, 2], "int": -128},
        "inputs": {"input.3": tensor, "input_3": tensor},
        "outputs": {"class": {"dtype": "float32", "shape": [1, 11], "data": row}},
    }
    (project / "c.json").write_text(json.dumps({"op": "Echo", "cases": [case]}))
    _, *plugins = libraries(project / "build", "awkward")
    for plugin in plugins:
        host = plugin.stem.rpartition("_")[2]
        arguments = ["--host", host, "--library", plugin, "--device=cpu"]
        assert "\n1 passed" in opwright("test", "c.json", *arguments, cwd=project)


def test_each_library_stands_alone(project):
    native, onnxruntime, *tensorrt = libraries(project / "build", "awkward")
    check = [sys.executable, Path(__file__).parents[1] / "packaging/self_contained.py"]
    run(*check, native, "0", "opwright_library")
    run(
        *check,
        native.with_name("libawkward_torch.so"),
        "0",
        "opwright_library",
        "opwright_torch_error",
    )
    run(*check, onnxruntime, "0", "opwright_library", "RegisterCustomOps")
    for library in tensorrt:
        ours = ["opwright_library", "opwright_tensorrt_*", "opwright_replace_nvidia_plugins"]
        run(*check, library, "0", "get*Creators", "setLoggerFinder", *ours)


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("missing.so", "cannot load"),
        (PREFIX / "lib/libopwright.so", "does not come from a project"),
    ],
)
def test_other_files_are_refused(path, cause):
    assert cause in opwright("list", "--library", path, status=2)
