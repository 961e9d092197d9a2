"""`optimize` on message passing, and on ScatterND."""

import numpy as np
import pytest
from support import attributes, parse

SIZES = {"S": 4, "N": 3, "E": 9, "F": 9}
FUSED = "our GatherScatter"
GATHERS = {
    "Gather": "rows = Gather<axis = -3>(x, s)",
    "GatherND": "sc = Unsqueeze(s, one)  sw = Cast<to = 7>(sc)  rows = GatherND(x, sw)",
    "GatherElements": """sc = Unsqueeze(s, inner)  se = Expand(sc, row)
        rows = GatherElements(x, se)""",
}
SCATTERS = {
    "Expand": """tc = Unsqueeze(t, inner)  shape = Shape(updates)  te = Expand(tc, shape)
        y = ScatterElements<reduction = "{}">(data, te, updates)""",
    "Tile": """tc = Unsqueeze(t, inner)  te = Tile(tc, row)
        y = ScatterElements<reduction = "{}">(data, te, updates)""",
    "ScatterND": """tc = Unsqueeze(t, one)
        y = ScatterND<reduction = "{}">(data, tc, updates)""",
}


def passing(
    middle="updates = Identity(rows)",
    more="",
    gather="Gather",
    scatter="Expand",
    reduction="add",
    sources="int64[E]",
    dtype="float",
    data="{}[N,2,4] data",
    outputs="",
):
    text = f"""g ({data.format(dtype)}, {dtype}[S,2,4] x, {sources} s, int64[E] t {more})
        => ({dtype}[N,2,4] y {outputs}) {{
        {GATHERS[gather]}  {middle}  {SCATTERS[scatter].format(reduction)} }}"""
    lists = {"one": [1], "inner": [1, 2], "row": [1, 2, 4]}
    return parse(text, **{name: np.array(each) for name, each in lists.items() if name in text})


@pytest.mark.parametrize("scatter", SCATTERS)
@pytest.mark.parametrize("gather", GATHERS)
@pytest.mark.parametrize("reduction, sources", [("add", "int64[E]"), ("max", "int32[E]")])
def test_every_gather_with_every_scatter(folder, gather, scatter, reduction, sources):
    model = passing(gather=gather, scatter=scatter, reduction=reduction, sources=sources)
    result = folder.optimize(model)
    result.check(**SIZES)
    result.check(**SIZES, feeds={"t": np.arange(9) % 5 - 2})
    assert "1  gather + scatter" in result.report
    assert result.operators.keys() <= {FUSED, "Cast", "Reshape", "Constant", "Unsqueeze"}


@pytest.mark.parametrize("operands", ["rows, w", "w, rows"])
@pytest.mark.parametrize("shape", ["E,1,1", "E,2,1", "E,2,4"])
def test_weights_for_each_edge_head_or_channel(folder, shape, operands):
    result = folder.optimize(passing(f"updates = Mul({operands})", f", float[{shape}] w"))
    result.check(**SIZES)
    result.check(**SIZES | {"E": 0})
    assert result.operators == {FUSED: 1}


@pytest.mark.parametrize(
    "middle, more, sizes",
    [
        ("updates = Mul(rows, w)", ", float[E,1,4] w", {}),
        ("updates = Mul(rows, w)", ", float[2,1] w", {}),
        # One weight may be for all the edges.
        ("updates = Mul(rows, w)", ", float[F,1,1] w", {"F": 1}),
        ("updates = Relu(rows)", "", {}),
    ],
)
def test_other_updates_are_scattered_by_themselves(folder, middle, more, sizes):
    result = folder.optimize(passing(middle, more))
    result.check(**SIZES | sizes)
    assert result.operators["our ScatterElements_opwright"] == 1


def test_a_gather_along_another_axis_is_not_fused(folder):
    text = """g (float[4,4] x, int64[4] s, int64[4,1] t) => (float[4,4] y) {
        rows = Gather<axis = 1>(x, s)  y = ScatterND<reduction = "add">(x, t, rows) }"""
    result = folder.optimize(parse(text))
    result.check()
    assert FUSED not in result.operators


def test_integers_are_not_fused(folder):
    result = folder.optimize(passing(dtype="int32"))
    result.check(**SIZES)
    assert FUSED not in result.operators


def test_messages_that_something_else_reads_stay(folder):
    result = folder.optimize(passing(outputs=", float[E,2,4] rows"))
    result.check(**SIZES)
    assert result.operators == {FUSED: 1, "Gather": 1}


def test_asking_for_the_shape_of_the_messages_does_not_keep_them(folder):
    middle = "updates = Identity(rows)  a = Shape(rows)  b = Shape<start = -2, end = 2>(rows)"
    result = folder.optimize(passing(middle, outputs=", int64[3] a, int64[1] b"))
    result.check(**SIZES)
    assert "Gather" not in result.operators


@pytest.mark.parametrize(
    "fill",
    [
        "data = ConstantOfShape<value = float[1] {3}>(whole)",
        "three = Constant<value_float = 3.0>()  data = Expand(three, whole)",
    ],
)
def test_constant_data_has_one_value_for_each_row(folder, fill):
    middle = f"updates = Identity(rows)  whole = Shape(like)  {fill}"
    result = folder.optimize(passing(middle, data="{}[N,2,4] like"))
    result.check(**SIZES)
    makers = {node.output[0]: node for node in result.model.graph.node}
    assert makers[makers[result.node("GatherScatter").input[0]].input[-1]].op_type == "Slice"


def test_tensorrt_gets_every_field(folder):
    fields = attributes(folder.optimize(passing(), "tensorrt").node("GatherScatter"))
    assert fields["include_self"] == fields["wrap_sources"] == 1
    assert fields["plugin_namespace"]


def scatter_nd(row, indices="E,1", dtype="float", reduction="add"):
    edges = indices.rpartition(",")[0]
    text = f"""g ({dtype}[N{row}] data, int64[{indices}] i, {dtype}[{edges}{row}] updates)
        => ({dtype}[N{row}] y) {{ y = ScatterND<reduction = "{reduction}">(data, i, updates) }}"""
    return parse(text)


@pytest.mark.parametrize("row", ["", ",4", ",2,3"])
@pytest.mark.parametrize("dtype, reduction", [("float", "add"), ("int64", "mul"), ("float", "min")])
def test_scatter_nd_by_rows(folder, row, dtype, reduction):
    result = folder.optimize(scatter_nd(row, dtype=dtype, reduction=reduction))
    result.check(**SIZES, feeds={"i": np.arange(9)[:, None] % 5 - 2})
    result.check(N=3, E=0)
    assert "1  ScatterND by rows" in result.report


@pytest.mark.parametrize("indices", ["E,2,1", "E,F"])
def test_other_scatter_nds_are_left(folder, indices):
    model = scatter_nd(",4", indices)
    result = folder.optimize(model)
    assert result.model == model
    assert "not proved to be one for each row" in result.report


@pytest.mark.parametrize("rank, is_fused", [(0, True), (3, False)])
def test_a_branch_on_a_rank_is_followed(folder, rank, is_fused):
    middle = f"""extents = Shape(given)  rank = Size(extents)
        asked = Constant<value_int = {rank}>()  is_so = Equal(rank, asked)
        data = If(is_so) <then_branch = a () => (float p) {{ p = Flatten(given) }},
                          else_branch = b () => (float q) {{ q = Identity(given) }}>
        updates = Identity(rows)"""
    model = passing(middle, data="{}[N,2,4] given")
    for branch in next(node for node in model.graph.node if node.op_type == "If").attribute:
        branch.g.output[0].type.tensor_type.ClearField("shape")
    result = folder.optimize(model)
    assert (FUSED in result.operators) == is_fused
    if is_fused:
        result.check(**SIZES)
