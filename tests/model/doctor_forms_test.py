"""`doctor` on the operators of spec_forms.c."""

import pytest
from doctor_test import check, doctor, major
from support import BUILD, parse

NATIVE = BUILD / "lib/libspec_forms.so"
TENSORRT = sorted(BUILD.glob("lib/tensorrt-*/libspec_forms_tensorrt.so"))
INDICES = "tensorrt_plugin_shape_input_indices"

JOIN = "g (float[2,3] a, float[2,W] b) => (float[2,?] y) { y = mine.Join(a, b, a) }"
CHAIN = """g (float[2] x) => (float16[2] y) {
    y = mine.Chain<steps = ["abs", "relu"], to = "float16">(x) }"""
STRETCH = f"""g (float[2,3] x, int64[2] open) => (float[?,?] y) {{
    size = Constant<value = int64[2] {{4, 6}}>()
    y = mine.Stretch<{INDICES} = [1]>(x, size) }}"""
DISTINCT = """g (float[2,3] x) => (float[?,3] y) {
    y, count = mine.Distinct<opwright_sizes_only = 1>(x) }"""
LINEAR = """g (float[N,3] x) => (float[N,2] y) {
    y = mine.Linear<weights = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0], weights_shape = [2, 3]>(x) }"""
TENSOR_LINEAR = """g (float[N,3] x) => (float[N,2] y) {
    y = mine.Linear<weights = float[2,3] {1, 2, 3, 4, 5, 6}, weights_shape = [2, 3]>(x) }"""

IN_EVERY_VERSION = [
    (JOIN, "", "", None, "0 problems"),
    (JOIN, "(a, b, a)", "(a)", None, "0 problems"),
    (JOIN, "float[2,W]", "float[3,W]", "shape", "parts.1"),
    (JOIN, "float[2,W]", "float16[2,W]", "tensor type", "float16"),
    (CHAIN, "", "", None, "0 problems"),
    (CHAIN, '"relu"', '"rellu"', "attribute value", "did you mean 'relu'"),
    (CHAIN, '"float16"', '"float32"', "tensor type", "the model declares float16"),
    (LINEAR, "", "", None, "0 problems"),
    (LINEAR, "[2, 3]", "[3, 2]", "shape", "K = 2"),
    (LINEAR, "[2, 3]", "[3, 3]", "attribute value", "9 values"),
]
FROM_TENSORRT_10 = [
    (DISTINCT, "", "", None, "0 problems"),
    (DISTINCT, "y, count", "y", "output count", "has 2"),
    (STRETCH, "", "", None, "0 problems"),
    (STRETCH, "(x, size)", "(x, open)", None, "0 problems"),
    (STRETCH, "{4, 6}", "{4, 0}", "shape", "at least 1"),
    (STRETCH, "[2] {4, 6}", "[3] {4, 6, 8}", "shape", "takes 2 values, but has 3"),
    (STRETCH, "int64[2] {", "int32[2] {", "tensor type", "'size' is int32"),
    (STRETCH, f"<{INDICES} = [1]>(x, size)", "(x)", "input count", "has 2"),
]


@pytest.mark.parametrize(
    "text, old, new, mismatch, words",
    [
        *IN_EVERY_VERSION,
        *FROM_TENSORRT_10,
        (JOIN, "(a, b, a)", "()", "input count", "at least 1"),
        (JOIN, "float", "uint16", None, "0 problems"),
        (JOIN, "float", "float8e5m2", None, "0 problems"),
        (CHAIN, '"float16"', '"int8"', "attribute value", "chooses the type"),
        (STRETCH, f"<{INDICES} = [1]>", "", None, "0 problems"),
    ],
)
def test_against_the_spec(folder, text, old, new, mismatch, words):
    check(folder, text, old, new, NATIVE, mismatch, words)


@pytest.mark.parametrize("library", TENSORRT, ids=lambda path: path.parent.name)
class TestTensorRT:
    """Skipped where the build found none of TensorRT's headers."""

    @pytest.mark.parametrize(
        "text, old, new, mismatch, words",
        [
            *IN_EVERY_VERSION,
            (CHAIN, '"float16"', '"float8_e5m2"', "tensor type", "'y' is float8_e5m2, which"),
            (TENSOR_LINEAR, "", "", None, "0 problems"),
            (TENSOR_LINEAR, ", weights_shape = [2, 3]", "", "attribute value", "the ints [2, 3]"),
        ],
    )
    def test_each_mismatch(self, folder, library, text, old, new, mismatch, words):
        check(folder, text, old, new, library, mismatch, words)

    @pytest.mark.parametrize(
        "text, old, new, mismatch, words",
        [
            *FROM_TENSORRT_10,
            (STRETCH, f"<{INDICES} = [1]>", "", "shape inputs", f"lacks {INDICES}"),
            (STRETCH, "= [1]", "= [0]", "shape inputs", "to the ints [1]"),
        ],
    )
    def test_what_needs_the_third_interface(self, folder, library, text, old, new, mismatch, words):
        if major(library) < 10:
            mismatch, words = "version", "needs IPluginV3"
        check(folder, text, old, new, library, mismatch, words)

    @pytest.mark.parametrize("name", ["uint16", "float8e5m2", "float8e4m3fn"])
    def test_types_that_it_lacks(self, folder, library, name):
        found, printed = doctor(folder, parse(JOIN.replace("float", name)), library)
        has_type = name == "float8e4m3fn" and major(library) >= 10
        assert set(found) == (set() if has_type else {"tensor type"}), printed
