import random

import numpy as np
import onnx
import pytest
import yaml
from support import parse


def extract(folder, model, *options, **saving):
    """The specs by name, and the notes."""
    done = folder.opwright("extract", folder.save(model, **saving), "-o", "ops.yaml", *options)
    folder.opwright("check", "--strict", "ops.yaml")
    found = yaml.safe_load((folder.path / "ops.yaml").read_text())
    return {spec["name"]: spec for spec in found.get("operators", [found])}, done.stderr


def test_types_shapes_and_attributes(folder):
    text = """g (float16[batch,3,height,8] x)
        => (float16[batch,4,"2*height",8] y, int64[batch,n] z) {
        conv = Conv<pads = [1, 1, 1, 1]>(x, w)
        y, z = mine.Up<k = 2, eps = 0.1, mode = "max", pads = [1, 2], gains = [0.5],
                       table = float[2,2] {1, 2, 3, 4}, plugin_version = "3",
                       plugin_namespace = "ours">(conv) }"""
    specs, notes = extract(folder, parse(text, w=np.ones((4, 3, 3, 3), "e")))
    assert specs["Up"] == {
        "opwright": 1,
        "name": "Up",
        "version": "3",
        "namespace": "ours",
        "domain": "mine",
        "inputs": {"input0": {"type": "float16", "shape": ["batch", 4, "height", 8]}},
        "outputs": {
            "output0": {"type": "float16", "shape": ["batch", 4, "2 * height", 8]},
            "output1": {"type": "int64", "shape": ["batch", "_"]},
        },
        "attributes": {
            "k": {"type": "int64", "default": 2},
            "eps": {"type": "float32", "default": 0.1},
            "mode": {"type": "string", "default": "max"},
            "pads": {"type": "int64", "shape": ["_"], "default": [1, 2]},
            "gains": {"type": "float32", "shape": ["_"], "default": [0.5]},
            "table": {"type": "float32", "shape": ["_", "_"]},
        },
    }
    assert "shape of output1" in notes and "output0" not in notes


def test_the_spec_covers_every_node(folder):
    text = """g (float[2,4,4] a, float16[2,6,6] b, float16[6] c)
        => (float[2,4,4] y, float16[2,6,6] z) {
        y = mine.Op<k = 1, j = 5>(a)  z = mine.Op<k = 2>(b, c) }"""
    spec = extract(folder, parse(text))[0]["Op"]
    assert spec["types"] == {"T": ["float32", "float16"]}
    assert spec["inputs"]["input1"]["optional"] and spec["attributes"]["j"]["optional"]
    assert "default" not in spec["attributes"]["k"]
    call = ("--input", "input0=2x5x7:float16", "--attr", "k=9")
    assert folder.opwright("shapes", "ops.yaml", *call).stdout == "output0=2x5x7:float16\n"


def test_subgraphs_functions_and_external_data(folder):
    text = """g (float[N,4] x, bool flag) => (float[N,4] y) {
            y = If(flag) <
                then_branch = a () => (float[N,4] p) { p = mine.InBranch(x) },
                else_branch = b () => (float[N,4] q) { q = local.F<size = 7>(x, shape) }> }
        <domain: "local", opset_import: ["": 18, "mine": 1]>
        F <size, gain: float = 0.5> (a, s) => (b) {
            r = Reshape(a, s)  b = mine.InFunction<k: int = @size, g: float = @gain>(r) }"""
    model = parse(text, shape=np.array([-1, 2, 2]))
    specs, _ = extract(folder, model, save_as_external_data=True, size_threshold=0)
    assert specs.keys() == {"InBranch", "InFunction"}
    assert specs["InBranch"]["outputs"]["output0"]["like"] == "input0"
    assert specs["InFunction"]["inputs"]["input0"] == {"type": "float32", "shape": ["N", 2, 2]}
    assert [a["default"] for a in specs["InFunction"]["attributes"].values()] == [7, 0.5]


def test_onnx_defines_exactly_the_standard_operators(folder):
    """A new release of ONNX may add some to src/onnx/io/standard.cpp."""
    model = parse("g (float x) => (float y) { y = MyPlugin(x) }")
    for name in {schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain}:
        model.graph.node.append(onnx.helper.make_node(name, ["x"], [name]))
    specs, _ = extract(folder, model)
    assert [(name, spec["domain"]) for name, spec in specs.items()] == [("MyPlugin", "ai.onnx")]


@pytest.mark.parametrize("name", ["Relu", "::Relu", "act"])
def test_a_named_operator(folder, name):
    model = parse("g (float[3] x) => (float[3] y) { [act] t = Relu(x)  y = mine.Op(t) }")
    assert extract(folder, model, "--op", name)[0].keys() == {"Relu"}


def test_nothing_to_extract(folder):
    path = folder.save(parse("g (float[3] x) => (float[3] y) { y = Relu(x) }"))
    assert "only standard" in folder.opwright("extract", path, status=1).stderr
    assert (
        "did you mean 'Relu'" in folder.opwright("extract", path, "--op", "Rleu", status=1).stderr
    )
    folder.opwright("extract", path, "--op", "Relu", "-o", path, "--force", status=2)


def test_awkward_nodes(folder):
    inputs = ", ".join(["x"] * 12)
    model = parse(
        f"""g (complex64["a b",k] x) => (float y) {{
            y = mine.Op<k = 1.5, s = float8e5m2[1] {{0}}>({inputs}) }}"""
    )
    model.graph.node[0].attribute.extend(
        [
            onnx.helper.make_attribute("none", [], attr_type=onnx.AttributeProto.INTS),
            onnx.helper.make_attribute("x.y: #", 'say "no"'),
            onnx.helper.make_attribute("blob", b"\0\xff"),
            onnx.helper.make_attribute("limit", float("inf")),
        ]
    )
    specs, notes = extract(folder, model)
    assert list(specs["Op"]["inputs"]) == [f"input{i}" for i in range(12)]
    assert specs["Op"]["attributes"].keys() == {"k", "none", "x.y: #", "blob", "limit"}
    assert specs["Op"]["attributes"]["x.y: #"]["default"] == 'say "no"'
    assert "complex64" in notes and "'s' is left out" in notes


@pytest.mark.parametrize("domain", ["ai.onnx.contrib", "ai.onnx.mine"])
def test_only_onnxs_own_domains_are_standard(folder, domain):
    model = parse(f"g (float[2] x) => (float[2] y) {{ y = {domain}.Halve(x) }}")
    for schema in onnx.defs.get_all_schemas():
        node = onnx.helper.make_node(schema.name, ["x"], [schema.name], domain=schema.domain)
        model.graph.node.append(node)
    assert extract(folder, model)[0].keys() == {"Halve"}


def output_for(folder, *inputs, options=()):
    """Requires that the spec accepts the call."""
    given = [f"--input=input{i}={text}" for i, text in enumerate(inputs)]
    done = folder.opwright("shapes", "ops.yaml", *given, *options, status=None)
    assert done.stdout.startswith("output0="), done.stderr
    return done.stdout.split()[0].removeprefix("output0=").split(":")


def test_what_one_node_does_not_show_is_left_open(folder):
    text = """g (float[N,4,H,W] x) => (float[N,10,OH,OW] y) {
        a = mine.Deform(x, w)  r = Relu(a)  y = mine.Deform(r, w2, bias) }"""
    specs, notes = extract(folder, parse(text, w=(6, 4, 3, 3), w2=(10, 6, 3, 3), bias=(10,)))
    assert not specs["Deform"]["inputs"]["input0"]
    assert "only some nodes show that output0 has rank 4" in notes
    for words in (
        "type of input0 at every node",
        "one rank for input0",
        "0, 1, the extent of input1",
    ):
        assert words in notes
    assert output_for(folder, "2x4x8x8", "6x4x3x3")[0] == "?x?x?x?"
    output_for(folder, "2x6x8x8:float16", "10x6x3x3", "10")


def test_a_type_that_opwright_lacks_at_one_node(folder):
    text = """g (float[2] a, complex64[2] b) => (float[2] y, float[2] z) {
        y = mine.Op(a)  z = mine.Op(b) }"""
    assert extract(folder, parse(text))[0]["Op"]["inputs"]["input0"] == {"shape": [2]}


def test_an_output_does_not_take_a_type_that_the_model_does_not_show(folder):
    text = """g (float[N] x) => (float[N] y, int64[N] z) {
        y = mine.Op<to = 1>(x)  z = mine.Op<to = 2>(x) }"""
    specs, notes = extract(folder, parse(text))
    assert specs["Op"]["outputs"]["output0"] == {"shape": ["N"]}
    assert "follows no input's" in notes


@pytest.mark.parametrize(
    "x, y", [("N,4,H,W", "1,4,8,8"), ("N,4,H,W", "N,4,8,8"), ("1,4,?,?", "1,4,8,8")]
)
def test_a_stale_number_is_not_stated(folder, x, y):
    text = f"g (float[{x}] x) => (float[{y}] y) {{ y = mine.Op(x) }}"
    specs, notes = extract(folder, parse(text))
    assert specs["Op"]["outputs"]["output0"]["shape"][2:] == ["_", "_"]
    assert "replace each _" in notes


def test_nodes_out_of_order(folder):
    model = parse("g (float[3] x) => (float[3] y) { y = mine.Op(t)  t = Relu(x) }")
    assert extract(folder, model)[0]["Op"]["inputs"]["input0"] == {"type": "float32", "shape": [3]}


def test_attributes_of_several_types(folder):
    text = """g (float[2] x) => (float[2] y, float[2] z) {
        y = mine.Op<gain = 2, pad = 1, mode = 0>(x)
        z = mine.Op<gain = 0.5, pad = [1, 2], mode = "max">(x) }"""
    assert "disagree" in extract(folder, parse(text))[1]
    for values in ("gain=2 pad=1 mode=0", "gain=0.5 pad=1,2 mode=max"):
        output_for(folder, "2", options=[f"--attr={value}" for value in values.split()])


@pytest.mark.parametrize("seed", range(40))
def test_a_spec_accepts_each_of_the_models_own_calls(folder, seed):
    """The model hides or leaves out parts of each call at random."""
    choices = random.Random(seed)
    types = {"float32": onnx.TensorProto.FLOAT, "int64": onnx.TensorProto.INT64}
    graph = onnx.GraphProto()

    def tensor(values):
        rank = choices.choices([1, 2], [1, 9])[0]
        shape, dtype = choices.choices([2, 3], k=rank), choices.choices(list(types), [4, 1])[0]
        shown = [choices.choices([n, f"n{n}", None], [6, 3, 1])[0] for n in shape]
        name = f"t{len(graph.input) + len(graph.output)}"
        values.append(onnx.helper.make_tensor_value_info(name, types[dtype], shown))
        if choices.random() < 0.1:
            values[-1].ClearField("type")
        return name, shape, dtype

    calls = []
    for _ in range(choices.randint(1, 3)):
        inputs = [tensor(graph.input) for _ in range(choices.randint(1, 3))]
        calls.append((inputs, output := tensor(graph.output)))
        names = [name for name, _, _ in inputs]
        graph.node.append(onnx.helper.make_node("Op", names, output[:1], domain="mine"))
    specs, notes = extract(folder, onnx.helper.make_model(graph))

    for inputs, (_, shape, dtype) in calls:
        texts = [f"{'x'.join(map(str, extents))}:{name}" for _, extents, name in inputs]
        got = output_for(folder, *texts)
        stated = specs["Op"]["outputs"]["output0"] or {}
        if stated.keys() & {"shape", "like"} and "only some nodes show" not in notes:
            assert all(a in ("?", str(b)) for a, b in zip(got[0].split("x"), shape, strict=True))
        if stated.keys() & {"type", "like"}:
            assert got[1] == dtype
