"""Declared shapes that have gone stale never change a result."""

import numpy as np
import onnx
import pytest
from group_norm_test import exported, network
from support import parse, run

# The Slice changes nothing at the exported length of 4.
CUT = """cut = Slice(long, zero, four, two)
    y = GroupNormalization<num_groups = 2>(cut, g, g)"""
CONSTANTS = {"zero": np.array([0]), "two": np.array([2]), "four": np.array([4]), "g": (4,)}
SUMS = {
    "rule": "long = Add(x, x)",
    "formula": "c = MaxPool<kernel_shape = [1], strides = [2]>(twice)  long = Add(c, c)",
    "no rule": 'c = Einsum<equation = "ncl->ncl">(x)  long = Add(c, c)',
    "function": "c = local.F(x)  long = Add(c, c)",
}
FUNCTION = """<domain: "local", opset_import: ["": 21]>
    F (a) => (b) <float[1,4,4] e> { e = Einsum<equation = "ncl->ncl">(a)  b = Neg(e) }"""


def declared(values):
    return {
        value.name: [dim.dim_param or dim.dim_value for dim in value.type.tensor_type.shape.dim]
        for value in values
    }


@pytest.mark.parametrize("length", ["L", "?", "8"], ids=["named", "unnamed", "resized"])
@pytest.mark.parametrize("batch", ["1", "N"])
@pytest.mark.parametrize("way", SUMS)
def test_an_input_that_was_changed_by_hand(folder, way, batch, length):
    stale = ", ".join(f"float[{batch},4,4] {name}" for name in ("c", "long", "cut"))
    text = f"""g (float[{batch},4,{length}] x) => (float[{batch},4,4] y) <{stale}> {{
        twice = Concat<axis = 2>(x, x)  {SUMS[way]}  {CUT} }}"""
    result = folder.optimize(parse(text + FUNCTION * (way == "function"), 21, **CONSTANTS))
    result.check(N=1, L=8, unnamed=8)
    assert result.operators["our GroupNorm"] == result.operators["Slice"] == 1
    assert declared(result.model.graph.value_info)["long"][2] != 4


def test_a_new_size_that_matches_the_old_declaration_by_chance(folder):
    text = f"""g (float[1,4,4] x) => (float[1,4,4] y) <float[1,4,4] c> {{
        c = MaxUnpool<kernel_shape = [2], strides = [2]>(x, places)  long = Add(c, c) {CUT} }}"""
    places = 2 * np.arange(16).reshape(1, 4, 4)
    assert folder.optimize(parse(text, 21, places=places, **CONSTANTS)).operators["Slice"] == 1


def test_an_extent_that_comes_from_an_inputs_values(folder):
    text = f"""g (float[1,4,8] x, int64[1] end) => (float[1,4,4] y) <float[1,4,4] c> {{
        c = Slice(x, zero, end, two)  long = Add(c, c) {CUT} }}"""
    folder.optimize(parse(text, 21, **CONSTANTS)).check(feeds={"end": np.array([7])})


def test_an_output_that_the_graph_reads_too(folder):
    text = f"""g (float[1,4,L] x) => (float[1,4,4] y, float[1,4,4] c) {{
        {SUMS["no rule"]} {CUT} }}"""
    result = folder.optimize(parse(text, 21, **CONSTANTS))
    result.check(L=8)
    assert declared(result.model.graph.output) == {"y": [1, 4, 4], "c": [0, 0, 0]}


@pytest.mark.parametrize("length", ["4", "L"])
def test_a_value_that_grows_in_a_loop(folder, length):
    shape = f"float[1,4,{length}]"
    text = f"""g ({shape} x) => (float[?,?,?,?] all) {{
        last, all = Loop(trips, , x) <body = b (int64 i, bool go, {shape} c)
            => (bool again, next, float[1,4,?] y) {{
            again = Identity(go)  next = Concat<axis = 2>(c, c)  long = Add(c, c)
            size = Shape<start = 2>(x)  {CUT.replace("four", "size")} }}> }}"""
    result = folder.optimize(parse(text, 21, trips=np.array(2), **CONSTANTS))
    assert result.operators["our GroupNorm"] == result.operators["Slice"] == 1
    assert run(result.path, {"x": np.ones((1, 4, 4), "f")})[0].shape == (2, 1, 4, 4)


def test_a_value_that_keeps_its_shape_in_a_loop(folder):
    body = f"""y = Loop(trips, , x) <body = b (int64 i, bool go, state) => (bool again, normed) {{
        again = Identity(go)  sum = Add(state, x) {exported("sum")} }}>"""
    result = folder.optimize(network(body, trips=np.array(3)))
    result.check(N=2, H=3, W=5)
    assert result.operators["our SkipGroupNorm"] == 1


def test_a_loop_with_no_iteration_keeps_its_shape(folder):
    text = f"""g (float[1,4,L] long) => (float[1,4,?] y, all) {{ {CUT}
        all = Loop(none, yes) <body = b (int64 i, bool go) => (bool again, float[1,4] row) {{
            again = Identity(go)  row = Einsum<equation = "ncl->nc">(long) }}> }}"""
    folder.optimize(parse(text, 21, none=np.array(0), yes=np.array(True), **CONSTANTS)).check(L=5)


def test_a_name_does_not_override_a_rule(folder):
    model = network("mean = GlobalAveragePool(x)  sum = Add(x, mean)" + exported("sum", "y"))
    model.graph.value_info.append(onnx.helper.make_tensor_value_info("mean", 1, ["N", 8, "H", "W"]))
    result = folder.optimize(model)
    assert "Add for each channel + group norm" in result.report
    assert declared(result.model.graph.value_info) == {"mean": ["N", 8, 0, 0]}


def test_a_rank_that_depends_on_an_input(folder):
    text = """g (float[N,4,4] x) => (float[4,4] y) <float[4,4] s> {
        s = Squeeze(x)  y = GroupNormalization<num_groups = 2>(s, g, g) }"""
    assert "its rank may differ" in folder.optimize(parse(text, 21, g=(4,))).report


@pytest.mark.parametrize("x", ["float[N,8,H,W]", "float[2,8,3,5]"])
def test_sound_declarations_still_lead_past_an_unknown_operator(folder, x):
    body = 'other = Einsum<equation = "nchw->nchw">(x)  sum = Add(x, other)' + exported("sum", "y")
    model = network(body, x=x)
    model.graph.value_info.add().CopyFrom(model.graph.input[0])
    model.graph.value_info[0].name = "other"
    result = folder.optimize(model)
    result.check(N=2, H=3, W=5)
    assert result.operators["our SkipGroupNorm"] == 1
