"""`extract` on nodes that need the spec's special forms."""

import random

import pytest
from extract_test import extract
from support import parse

INDICES = "tensorrt_plugin_shape_input_indices"


def spec_of(folder, text):
    specs, notes = extract(folder, parse(text), "--op=Op")
    return specs["Op"], notes


def test_a_list_of_strings(folder):
    text = 'g (float[4] x) => (float[4] y) { y = mine.Op<steps = ["relu", "a, b"]>(x) }'
    assert spec_of(folder, text)[0]["attributes"] == {
        "steps": {"type": "string", "shape": ["_"], "default": ["relu", "a, b"]}
    }


def test_a_string_at_one_node_and_a_list_at_another(folder):
    text = """g (float[4] x) => (float[4] y) {
        t = mine.Op<steps = "relu">(x)  y = mine.Op<steps = ["relu", "abs"]>(x) }"""
    assert spec_of(folder, text)[0]["attributes"] == {"steps": {"type": "string", "shape": ["_"]}}


@pytest.mark.parametrize("name", ["uint16", "uint32", "uint64", "float8_e4m3fn", "float8_e5m2"])
def test_unsigned_and_float8_tensors(folder, name):
    text = f"g ({name.replace('_', '')}[4] x) => (float[4] y) {{ y = mine.Op(x) }}"
    assert spec_of(folder, text)[0]["inputs"]["input0"]["type"] == name


def test_a_flat_list_beside_its_shape(folder):
    text = """g (float[4] x) => (float[4] y) {
        y = mine.Op<w = [1.0, 2.0], w_shape = [2, 1], k = [1, 2], k_shape = [3, 3],
                    opwright_sizes_only = 1>(x) }"""
    attributes = spec_of(folder, text)[0]["attributes"]
    assert attributes.keys() == {"w", "k", "k_shape"}
    assert attributes["w"] == {"type": "float32", "shape": ["_", "_"]}


def test_any_number_of_inputs(folder):
    text = """g (int64[1] i, float[N,2] a, float[N,3] b) => (float[N,5] y, float[N,12] z) {
        y = mine.Op(i, a, b)  z = mine.Op(i, a, b, a, b, a) }"""
    spec, _ = spec_of(folder, text)
    assert spec["inputs"] == {
        "input0": {"type": "int64", "shape": [1]},
        "input1": {"type": "float32", "shape": ["N", "_"], "variadic": True},
    }
    for widths in ([2, 3], [2, 3, 2, 3, 2]):
        parts = [f"--input=input1.{i}=7x{width}" for i, width in enumerate(widths)]
        done = folder.opwright("shapes", "ops.yaml", "--input=input0=1:int64", *parts)
        assert done.stdout == f"output0=7x{sum(widths)}:float32\n"


@pytest.mark.parametrize("seed", range(20))
def test_a_variadic_spec_accepts_each_of_the_models_own_calls(folder, seed):
    choices = random.Random(seed)
    inputs, nodes, calls = [], [], []
    for count in (choices.randint(1, 2), choices.randint(1, 6), choices.randint(5, 6)):
        declared, dtype = choices.choice([("float", "float32"), ("uint16", "uint16")])
        shapes = [choices.choices([2, 3], [8, 1], k=2) for _ in range(count)]
        names = [f"t{len(inputs) + i}" for i in range(count)]
        for name, shape in zip(names, shapes, strict=True):
            shown = [choices.choices([f"{n}", f"n{n}", "?"], [20, 2, 1])[0] for n in shape]
            inputs.append(f"{declared}[{','.join(shown)}] {name}")
        nodes.append(f"y{len(nodes)} = mine.Op({', '.join(names)})")
        calls.append([f"--input=input0.{i}={h}x{w}:{dtype}" for i, (h, w) in enumerate(shapes)])
    spec, _ = spec_of(folder, f"g ({', '.join(inputs)}) => (float[1] y0) {{ {' '.join(nodes)} }}")
    assert spec["inputs"]["input0"]["variadic"]
    for call in calls:
        done = folder.opwright("shapes", "ops.yaml", *call, status=None)
        assert done.stdout.startswith("output0="), done.stderr


@pytest.mark.parametrize("inputs", ["a, a, a", "a, a, a, a, i", "a, v, v, v, v", 'a, "", a, a, a'])
def test_extra_inputs_that_are_few_or_unlike_are_optional(folder, inputs):
    text = f"""g (int64[2,2] i, float[2,2] a, float[2] v) => (float[2] y, float[2] z) {{
        y = mine.Op(a)  z = mine.Op({inputs}) }}"""
    _, *others = spec_of(folder, text)[0]["inputs"].values()
    assert others and all(other["optional"] for other in others)


def test_shape_inputs(folder):
    text = f"""g (float[N,4] x, int64[2] size, int32 k) => (float[?,?] y) {{
        y = mine.Op<{INDICES} = [1, 2]>(x, size, k) }}"""
    spec, notes = spec_of(folder, text)
    assert spec["inputs"].keys() == {"input0"} and "attributes" not in spec
    assert spec["shape_inputs"] == {
        "input1": {"type": "int64", "shape": [2]},
        "input2": {"type": "int32"},
    }
    assert "input1[0]" in notes


@pytest.mark.parametrize(
    "size, listed", [("int64[2]", 0), ("int64[2]", 7), ("int64[9]", 1), ("float[2]", 1)]
)
def test_a_shape_input_that_a_spec_cannot_have(folder, size, listed):
    text = f"""g (float[4] x, {size} size) => (float[4] y) {{
        y = mine.Op<{INDICES} = [{listed}]>(x, size) }}"""
    spec, notes = spec_of(folder, text)
    assert spec["inputs"].keys() == {"input0", "input1"} and "ordinary" in notes


@pytest.mark.parametrize("first, second", [("1", "7"), ('"float32"', '"int64"')])
def test_an_attribute_that_chooses_a_type(folder, first, second):
    text = f"""g (float[N] x) => (float[N] y, int64[N] z) {{
        y = mine.Op<to = {first}>(x)  z = mine.Op<to = {second}>(x) }}"""
    assert spec_of(folder, text)[0]["outputs"]["output0"]["type_from"] == "to"
    call = ("--input=input0=3", "--attr=to=" + second.strip('"'))
    assert folder.opwright("shapes", "ops.yaml", *call).stdout == "output0=3:int64\n"


@pytest.mark.parametrize(
    "node, shape",
    [
        ("CropAndResizeDynamic<crop_height = 3, crop_width = 5>(x, boxes)", ["N", "B", 8, 3, 5]),
        ("GroupNorm<groups = 2, channels_last = 0>(x, hidden, hidden)", ["N", 8, "H", "W"]),
        ("ScatterElements_opwright(x, hidden, hidden)", ["N", 8, "H", "W"]),
    ],
)
def test_shapes_follow_the_specs_of_built_in_operators(folder, node, shape):
    text = f"""g (float16[N,8,H,W] x, float[N,B,4] boxes) => (float[1] y) {{
        hidden = mine.Other(x)  t = ai.opwright.{node}  y = mine.Op(t) }}"""
    assert spec_of(folder, text)[0]["inputs"]["input0"] == {"type": "float16", "shape": shape}
