import re
import subprocess

import onnxruntime
import pytest
from support import BUILD, LIBRARY, parse

FOREIGN = BUILD / "lib/libforeign_operators.so"
NATIVE = BUILD / "lib/libopwright.so"
TENSORRT = sorted(BUILD.glob("lib/tensorrt-*/libopwright_tensorrt.so"))
NORM = """g (float[N,8,4,4] x, float[8] w) => (float[N,8,4,4] y) {
    [norm] y = ai.opwright.GroupNorm<groups = 2, channels_last = 0>(x, w, w) }"""
PLUGIN = NORM.replace("groups", 'plugin_namespace = "opwright", plugin_version = "1", groups')
SCATTER = """g (float[4] x, int64[4] i) => (float[4] y) {
    y = ai.opwright.ScatterElements_opwright
        <plugin_namespace = "opwright", reduction = "add">(x, i, x) }"""
SCALE = "g (float[3] x) => (float[3] y) { y = mine.Scale(x) }"


@pytest.fixture(autouse=True)
def with_onnxruntime(monkeypatch):
    monkeypatch.setenv("OPWRIGHT_ONNXRUNTIME", onnxruntime.__path__[0])


def doctor(folder, model, *libraries, options=()):
    """What it names as wrong, and all that it prints."""
    command = ["doctor", folder.save(model), *options, *(f"--library={path}" for path in libraries)]
    done = folder.opwright(*command, status=None)
    mismatches = [
        kind for kind in re.findall(r"^  (\w[\w ]*):", done.stdout, re.M) if kind != "note"
    ]
    assert done.returncode == (1 if mismatches else 0), done.stdout + done.stderr
    assert done.stdout.count("    fix: ") >= len(mismatches)
    return mismatches, done.stdout


def major(library):
    return int(library.parent.name.removeprefix("tensorrt-"))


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
    ("(x, w, w)", "(x, w, w, w)", "input count", "has 4 inputs"),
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
        ("", "", None, "so far, but the model has not been loaded"),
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


def test_the_runtime_has_the_last_word(folder):
    assert "it loads in ONNX Runtime" in doctor(folder, parse(NORM), LIBRARY)[1]
    text = "g (float[1,3,3,2] x) => (float[1,3,3,2] y) { y = com.microsoft.NhwcConv(x, w) }"
    found, printed = doctor(folder, parse(text, w=(2, 1, 1, 2)), LIBRARY, options=["--device=cpu"])
    assert found == ["loading"] and "with the CPU provider refuses" in printed
    assert "NhwcConv" in printed


def test_without_the_runtime_it_says_what_was_not_tried(folder, monkeypatch):
    monkeypatch.setenv("OPWRIGHT_ONNXRUNTIME", "absent.so")
    found, printed = doctor(folder, parse(NORM), LIBRARY)
    assert found == [] and printed.endswith("but the model has not been loaded\n")


def test_microsofts_group_norm_needs_the_sessions_entry(folder):
    model = parse(NORM.replace("ai.opwright.GroupNorm<", "com.microsoft.GroupNorm<activation = 0,"))
    found, printed = doctor(folder, model, LIBRARY, options=["--device=cpu"])
    assert found == ["loading"] and "opwright.microsoft_domain to 1" in printed
    entry = ["--session=opwright.microsoft_domain=1"]
    assert "1 node checked, 0 problems\n" in doctor(folder, model, LIBRARY, options=entry)[1]
    assert "put 'com.microsoft' in" in doctor(folder, parse(NORM), LIBRARY, options=entry)[1]


def test_a_rule_is_checked_on_the_extents_that_are_known(folder):
    check(folder, NORM, "groups = 2", "groups = 3", LIBRARY, "shape", "C % groups == 0")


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
            ("groups = 2", "groups = 4294967298", "attribute value", "cuts 'groups' to 32 bits"),
            ("groups = 2", "groups = int64[1] {2}", "attribute type", "says it is float16"),
            ("groups = 2", "groups = bool[1] {1}", "attribute type", "says it is float16"),
            ("groups = 2", "groups = int32[1] {2}", None, "0 problems"),
            ("float[N,8,4,4] x", "int16[N,8,4,4] x", "tensor type", "int16, which TensorRT"),
        ],
    )
    def test_each_mismatch(self, folder, library, old, new, mismatch, words):
        check(folder, PLUGIN, old, new, library, mismatch, words)

    def test_shape_inputs_that_the_operator_lacks(self, folder, library):
        listed = "tensorrt_plugin_shape_input_indices = [2], groups"
        outcome = (None, "ignores") if major(library) == 8 else ("shape inputs", "remove")
        check(folder, PLUGIN, "groups", listed, library, *outcome)

    def test_an_optional_output_must_be_counted(self, folder, library):
        text = PLUGIN.replace("y = ai.opwright.", "y, s = ai.opwright.Skip")
        check(folder, text, "w, w)", "w, w, x)", library, "output count", "num_outputs to 2")

    def test_an_input_that_is_left_out_by_name(self, folder, library):
        model = parse(PLUGIN.replace("GroupNorm", "SkipGroupNorm").replace("w, w)", "w, w, x)"))
        model.graph.node[0].input.append("")
        found, printed = doctor(folder, model, library)
        assert found == ["input count"] and "null tensor" in printed

    def test_the_domain_stands_for_the_namespace_in_new_parsers(self, folder, library):
        model = parse(NORM.replace("groups = 2, channels_last = 0", "num_groups = 2"))
        model.graph.node[0].op_type = "GroupNormalizationPlugin"
        model.graph.node[0].domain = "opwright"
        found, printed = doctor(folder, model, library)
        assert found == (["namespace"] if major(library) == 8 else [])
        assert ("10.10" in printed) == (major(library) < 11)

    def test_a_name_of_onnxs_does_not_reach_the_plugin(self, folder, library):
        found, printed = doctor(folder, parse(SCATTER.replace("_opwright", "")), library)
        assert found == ([] if major(library) == 11 else ["name"])
        assert "silently" in printed and "op_type to 'ScatterElements_opwright'" in printed
        assert doctor(folder, parse(SCATTER), library)[0] == []

    def test_onnxs_own_sum_is_an_overwrite_in_8(self, folder, library):
        text = SCATTER.replace("ai.opwright.", "").replace("_opwright", "")
        model = parse(text.replace('plugin_namespace = "opwright", ', ""))
        found, printed = doctor(folder, model, library)
        assert bool(found) == ("overwrites" in printed) == (major(library) == 8)

    def test_int64_is_only_an_index_in_8(self, folder, library):
        assert ("narrows input 1" in doctor(folder, parse(SCATTER), library)[1]) == (
            major(library) == 8
        )
        found, printed = doctor(folder, parse(SCATTER.replace("float", "int64")), library)
        assert bool(found) == ("int64, which TensorRT 8 lacks" in printed) == (major(library) == 8)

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
