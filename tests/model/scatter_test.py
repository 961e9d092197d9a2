import pytest
from support import parse

SIZES = {"N": 3, "E": 9}


def scatter(index, body, reduction="add", dtype="float"):
    return parse(f"""g ({dtype}[N,4] data, {index} index, {dtype}[E,4] updates)
        => ({dtype}[N,4] y) {{
        shape = Shape(updates)
        indices = Expand(index, shape)
        {body}
        y = ScatterElements<reduction = "{reduction}", axis = -2>(data, indices, values) }}""")


@pytest.mark.parametrize("reduction", ["add", "mul", "min", "max"])
@pytest.mark.parametrize("index", ["int64[E,1]", "int32[1,4]", "int64[4]", "int64"])
def test_an_expand_is_absorbed(folder, index, reduction):
    result = folder.optimize(scatter(index, "values = Identity(updates)", reduction))
    result.check(**SIZES)
    result.check(N=3, E=0)
    assert "1  Expand + ScatterElements" in result.report
    assert "indices" not in {name for node in result.model.graph.node for name in node.output}


def test_asking_for_the_shape_of_the_indices_does_not_keep_them(folder):
    body = """ends = Shape(indices)  starts = Constant<value_ints = [0, 0]>()
        values = Slice(updates, starts, ends)"""
    result = folder.optimize(scatter("int64[E,1]", body, dtype="int64"))
    result.check(**SIZES)
    assert result.operators == {"our ScatterElements_opwright": 1}


def test_indices_that_something_else_reads_stay(folder):
    result = folder.optimize(scatter("int64[E,1]", "values = Neg(indices)", dtype="int64"))
    result.check(**SIZES)
    assert result.operators["Expand"] == result.operators["our ScatterElements_opwright"] == 1


@pytest.mark.parametrize(
    "options, reason", [({"reduction": "none"}, "no reduction"), ({"dtype": "double"}, "float64")]
)
def test_others_are_left(folder, options, reason):
    model = scatter("int64[E,1]", "values = Identity(updates)", **options)
    result = folder.optimize(model)
    assert result.model == model
    assert reason in result.report


@pytest.mark.parametrize("index", ["int64[1,3]", "int64[3]", "int64"])
def test_an_expanded_index_meets_an_empty_batch(folder, index):
    text = f"""g (float[N,5] data, {index} index, float[N,3] updates) => (float[N,5] y) {{
        shape = Shape(updates)  indices = Expand(index, shape)
        y = ScatterElements<reduction = "add", axis = 1>(data, indices, updates) }}"""
    result = folder.optimize(parse(text))
    result.check(N=0)
    assert "1  Expand + ScatterElements" in result.report
