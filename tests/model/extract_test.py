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
    """A new release of ONNX may add some to src/model/standard.cpp."""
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
        f'g (uint16["a b",k] x) => (float y) {{ y = mine.Op<k = 1.5, s = ["a"]>({inputs}) }}'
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
    assert "uint16" in notes and "'s' is left out" in notes
