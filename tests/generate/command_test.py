"""What `generate` writes and says, without building it."""

import os

import pytest
from onnx import TensorProto, helper, save
from projects import DATA, PREFIX, configure, contents, opwright

SPEC = """\
# My comment.
name: LeakyRelu
inputs: {x: {type: float32}}
outputs: {y: {like: x}}
"""


@pytest.fixture(autouse=True)
def spec(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "relu.yaml").write_text(SPEC)
    return tmp_path / "relu.yaml"


def names_in(folder):
    return {str(path.relative_to(folder)) for path in contents(folder)}


def test_a_project_is_small_and_keeps_the_specs_comments(tmp_path):
    assert "note" not in opwright("generate", "relu.yaml")
    project = tmp_path / "leaky_relu"
    sources = {"src/leaky_relu.cpp", "src/leaky_relu.cu"}
    assert (
        names_in(project)
        == {"CMakeLists.txt", "README.md", "pyproject.toml", "spec.yaml"} | sources
    )
    assert (project / "spec.yaml").read_text() == SPEC
    assert sum(text.count(b"\n") for text in contents(project).values()) <= 80


def test_generating_again_only_adds_what_is_missing(tmp_path):
    opwright("generate", "--yaml", "relu.yaml", "--output", "out")
    for path in contents(tmp_path / "out"):
        path.write_text(path.read_text() + "\n")
    with (tmp_path / "out/spec.yaml").open("a") as file:
        file.write("---\n" + SPEC.replace("LeakyRelu", "Other"))
    before = contents(tmp_path)
    assert "differs from the spec that was given" in opwright("generate", "relu.yaml", "-o", "out")
    after = contents(tmp_path)
    assert before.items() <= after.items()
    assert {path.name for path in after.keys() - before.keys()} == {"other.cpp", "other.cu"}


def test_a_portable_project_has_one_source_however_often_it_is_generated(tmp_path):
    for options in (["--portable"], []):
        opwright("generate", "relu.yaml", "-o", "out", *options)
        assert names_in(tmp_path / "out/src") == {"leaky_relu.portable.cpp"}


def test_a_project_holds_no_path_and_still_finds_its_opwright(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", os.environ["PATH"].partition(":")[2])
    opwright("generate", "relu.yaml", "-o", "out")
    for text in contents(tmp_path / "out").values():
        assert bytes(PREFIX) not in text and bytes(tmp_path) not in text
    configure(tmp_path / "out", "-DOPWRIGHT_CUDA=OFF")
    assert f"opwright_DIR:PATH={PREFIX}/" in (tmp_path / "out/build/CMakeCache.txt").read_text()


def test_glue_replaces_no_file_of_the_users(tmp_path):
    (tmp_path / "operators.hpp").write_text("mine")
    opwright("generate", "relu.yaml", "--glue", "--name=relu", "-o", ".", status=2)
    assert (tmp_path / "operators.hpp").read_text() == "mine"


def test_names_cannot_leave_the_folder(tmp_path):
    opwright("generate", DATA / "awkward.tpg.yml", "-o", "a/b/c")
    assert all(name.startswith("a/b/c/") for name in names_in(tmp_path) - {"relu.yaml"})


def test_a_missing_shape_rule_is_pointed_at(tmp_path):
    output = opwright("generate", DATA / "awkward.tpg.yml", "-o", "out")
    (note,) = (line for line in output.splitlines() if "no rule" in line)
    assert "output 'class' of Echo" in note and "infer_shapes in out/src/echo.cpp" in note
    line = int(note.split(":")[2])
    assert "class:" in (tmp_path / "out/spec.yaml").read_text().splitlines()[line - 1]
    assert "echo_op::infer_shapes" in (tmp_path / "out/src/echo.cpp").read_text()


def test_a_reference_script_comes_along(spec, tmp_path):
    spec.write_text(SPEC + "tests: {reference_script: somewhere/ref.py}\n")
    (tmp_path / "ref.py").write_text("pass\n")
    opwright("generate", spec, "-o", "out")
    assert (tmp_path / "out/ref.py").read_text() == "pass\n"


def test_specs_come_from_a_model(tmp_path):
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["N", 3]) for name in "xy")
    nodes = [
        helper.make_node("Mine", ["x"], ["a"], domain="my.ops", gain=2.0),
        helper.make_node("Theirs", ["a"], ["y"], domain="my.ops"),
    ]
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("my.ops", 1)]
    save(helper.make_model(helper.make_graph(nodes, "g", [x], [y]), opset_imports=opsets), "m.onnx")
    opwright("generate", "--onnx", "m.onnx", "--custom_operators", "Mine")
    spec = (tmp_path / "mine/spec.yaml").read_text()
    assert "gain" in spec and "my.ops" in spec and "Theirs" not in spec


@pytest.mark.parametrize(
    ("text", "arguments", "status", "cause"),
    [
        ("name: Bare\n", ["relu.yaml"], 1, "Bare names no inputs"),
        ("name: [", ["relu.yaml"], 2, "relu.yaml:"),
        (SPEC, [], 2, "one spec file"),
        (SPEC, ["relu.yaml", "--onnx", "m.onnx"], 2, "one spec file"),
        (SPEC, ["relu.yaml", "--custom_operators", "A"], 2, "needs --onnx"),
        (SPEC, ["relu.yaml", "--name", "a b"], 2, "'a_b' would do"),
        (SPEC, ["relu.yaml", "--name", "opwright"], 2, "is taken"),
        (SPEC, ["relu.yaml", "-o", "relu.yaml"], 2, "cannot make the folder"),
    ],
)
def test_a_refusal_writes_nothing(spec, tmp_path, text, arguments, status, cause):
    spec.write_text(text)
    assert cause in opwright("generate", *arguments, status=status)
    assert list(tmp_path.iterdir()) == [spec]
