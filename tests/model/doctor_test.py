import re
import subprocess

import pytest
from support import BUILD, LIBRARY, parse

FOREIGN = BUILD / "lib/libforeign_operators.so"
NATIVE = BUILD / "lib/libopwright.so"
TENSORRT = sorted(BUILD.glob("lib/tensorrt-*/libopwright_tensorrt.so"))
NORM = """g (float[N,8,4,4] x, float[8] w) => (float[N,8,4,4] y) {
    [norm] y = ai.opwright.GroupNorm<groups = 2, channels_last = 0>(x, w, w) }"""
PLUGIN = NORM.replace("groups", 'plugin_namespace = "opwright", plugin_version = "1", groups')
SCALE = "g (float[3] x) => (float[3] y) { y = mine.Scale(x) }"


def doctor(folder, model, *libraries):
    """What it names as wrong, and all that it prints."""
    command = ["doctor", folder.save(model), *(f"--library={path}" for path in libraries)]
    done = folder.opwright(*command, status=None)
    mismatches = [
        kind for kind in re.findall(r"^  (\w[\w ]*):", done.stdout, re.M) if kind != "note"
    ]
    assert done.returncode == (1 if mismatches else 0), done.stdout + done.stderr
    assert done.stdout.count("    fix: ") >= len(mismatches)
    return mismatches, done.stdout


def check(folder, text, old, new, library, mismatch, words):
    assert old in text
    found, printed = doctor(folder, parse(text.replace(old, new)), library)
    assert found == ([mismatch] if mismatch else []), printed
    assert words in printed


IN_EVERY_RUNTIME = [
    ("", "", None, "GroupNorm at 'norm': ok"),
    ("GroupNorm", "Groupnorm", "name", "op_type to 'GroupNorm'"),
    ("groups = 2", 'groups = "two"', "attribute type", "groups"),
    ("groups = 2", "groups = 0", "attribute value", "groups"),
    ("groups = 2,", "", "missing field", "groups"),
    (
        "groups = 2",
        "groups = 2, epsilom = 0.1",
        "missing field",
        "rename the attribute to 'epsilon'",
    ),
    ("float[N,8,4,4] x", "int32[N,8,4,4] x", "tensor type", "int32"),
    ("] y =", "] y, z =", "output count", "has 2 outputs"),
    ("(x, w, w)", "(x, w)", "input count", "has 2 inputs"),
    ("float[N,8,4,4] x", "float[1,6,4,4] x", "shape", "gamma"),
]


@pytest.mark.parametrize("library", [LIBRARY, NATIVE], ids=["onnxruntime", "native"])
@pytest.mark.parametrize("old, new, mismatch, words", IN_EVERY_RUNTIME)
def test_a_library_with_specs(folder, library, old, new, mismatch, words):
    check(folder, NORM, old, new, library, mismatch, words)


@pytest.mark.parametrize(
    "old, new, mismatch, words",
    [
        ("", "", None, "CUDAExecutionProvider"),
        ("", "", None, "ONNX Runtime 1.17 or later"),
        ("mine.", "local.", "namespace", "domain to 'mine'"),
        ("float[3] x", "double[3] x", "tensor type", "takes (float32, any)"),
        ("(x)", "(x, x)", None, "0 problems"),
        ("(x)", "(x, x, x)", "input count", "1 to 2"),
        ("mine.Scale", "com.microsoft.Gelu", None, "ONNX Runtime's own"),
    ],
)
def test_somebody_elses_onnxruntime_library(folder, old, new, mismatch, words):
    check(folder, SCALE, old, new, FOREIGN, mismatch, words)


def test_the_version_of_a_domain(folder):
    model = parse(SCALE)
    model.opset_import[1].version = 3
    assert doctor(folder, model, FOREIGN)[0] == ["version"]
    del model.opset_import[1]
    assert "does not import" in doctor(folder, model, FOREIGN)[1]


def test_a_domain_that_the_runtime_needs_too(folder):
    assert "put 'com.microsoft' in opset_import" in doctor(folder, parse(NORM), LIBRARY)[1]


def test_several_libraries(folder):
    model = parse(NORM.replace("[norm] y =", "y = mine.Scale(t)  t ="))
    assert doctor(folder, model, LIBRARY)[0] == ["name"]
    assert doctor(folder, model, LIBRARY, FOREIGN)[0] == []
    assert doctor(folder, model, LIBRARY, FOREIGN, FOREIGN)[0] == ["namespace"]


@pytest.mark.parametrize("library", TENSORRT, ids=lambda path: path.parent.name)
class TestTensorRT:
    """Skipped where the build found none of TensorRT's headers."""

    @pytest.mark.parametrize(
        "old, new, mismatch, words",
        [
            *IN_EVERY_RUNTIME,
            ('"opwright"', '"other"', "namespace", "plugin_namespace to '' or 'opwright'"),
            ('"1"', '"2"', "version", "plugin_version to '1'"),
            ('"1"', "1", "attribute type", 'the string "1"'),
        ],
    )
    def test_each_mismatch(self, folder, library, old, new, mismatch, words):
        check(folder, PLUGIN, old, new, library, mismatch, words)

    def test_an_optional_output_must_be_counted(self, folder, library):
        text = PLUGIN.replace("y = ai.opwright.", "y, s = ai.opwright.Skip")
        check(folder, text, "w, w)", "w, w, x)", library, "output count", "num_outputs to 2")

    def test_what_optimize_writes_is_found(self, folder, library):
        text = """g (float[N,8,H,W] x, int64[N,1,1,1] i, float[8] w) => (float[N,8,H,W] y) {
            sum = Add(x, x)
            normed = GroupNormalization<num_groups = 2>(sum, w, w)
            shape = Shape(x)
            indices = Expand(i, shape)
            y = ScatterElements<reduction = "add">(sum, indices, normed) }"""
        assert "will not use the plugin" in doctor(folder, parse(text, 21), library)[1]
        result = folder.optimize(parse(text, 21), "tensorrt")
        assert "2 nodes checked, 0 problems" in doctor(folder, result.model, library)[1]


def compile_library(folder, name, source, *options):
    command = ["c++", "-shared", "-fPIC", "-o", name, "-xc++", "-", *options]
    subprocess.run(command, input=source, text=True, cwd=folder.path, check=True)


def test_a_library_that_does_not_load(folder):
    compile_library(folder, "libhelper.so", "int helper(int) { return 0; }")
    user = "int helper(int); int use() { return helper(1); }"
    compile_library(folder, "linked.so", user, "-L.", "-lhelper")
    compile_library(folder, "unlinked.so", user)
    for library, mismatch, words in [
        ("linked.so", "unresolved dependency", "it needs libhelper.so"),
        ("unlinked.so", "unresolved dependency", "it uses helper(int)"),
        ("libhelper.so", "entry point", "RegisterCustomOps"),
    ]:
        check(folder, SCALE, "", "", library, mismatch, words)


@pytest.mark.parametrize("path, words", [("absent.so", "No such"), ("model.onnx", "not a shared")])
def test_a_file_that_is_no_library(folder, path, words):
    model = folder.save(parse(SCALE))
    assert words in folder.opwright("doctor", model, "--library", path, status=2).stderr
