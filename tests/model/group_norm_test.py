import numpy as np
import onnx
import pytest
from support import attributes, parse

SIZES = ({"N": 2, "H": 5, "W": 3}, {"N": 1, "H": 1, "W": 4})
SILU = "t = Sigmoid(normed)  y = Mul(normed, t)"


def exported(x="x", y="normed", mul="Mul(back, gamma)", shape=None):
    """As PyTorch writes it."""
    return f"""
        into = Constant<value_ints = [0, 4, -1]>()
        grouped = Reshape({x}, into)
        ones = Constant<value_floats = [1.0, 1.0, 1.0, 1.0]>()
        zeros = Constant<value_floats = [0.0, 0.0, 0.0, 0.0]>()
        unit = InstanceNormalization<epsilon = 0.01>(grouped, ones, zeros)
        shape = {shape or f"Shape({x})"}
        back = Reshape(unit, shape)
        scaled = {mul}
        {y} = Add(scaled, beta)
    """


def network(body, inputs="", outputs="", opset=18, x="float[N,8,H,W]", **weights):
    text = f"g ({x} x {inputs}) => (float[?,?,?,?] y {outputs}) {{ {body} }}"
    return parse(text, opset, **({"gamma": (8, 1, 1), "beta": (8, 1, 1)} | weights))


def checked(folder, model):
    result = folder.optimize(model)
    onnx.checker.check_model(result.model)
    for sizes in SIZES:
        result.check(**sizes)
    return result


@pytest.mark.parametrize("mul", ["Mul(back, gamma)", "Mul(gamma, back)"])
def test_the_exported_form_becomes_one_node(folder, mul):
    result = checked(folder, network(exported(mul=mul) + SILU))
    assert result.operators == {"our GroupNorm": 1, "Constant": 2}
    assert not result.model.graph.initializer
    assert attributes(result.node("GroupNorm")) == {
        "groups": 4,
        "epsilon": np.float32(0.01),
        "activation": 1,
        "channels_last": 0,
    }
    assert "1  group norm + SiLU" in result.report


@pytest.mark.parametrize(
    "tail, opset, activation",
    [
        ("y = Swish(normed)", 24, 1),
        ("y = Swish<alpha = 2.0>(normed)", 24, 0),
        ("y = com.microsoft.QuickGelu<alpha = 1.0>(normed)", 18, 1),
        ("y = com.microsoft.QuickGelu(normed)", 18, 0),
        ("t = Sigmoid(normed)  y = Mul(x, t)", 18, 0),
        ("t = Sigmoid(normed)  u = Mul(normed, t)  y = Add(u, t)", 18, 0),
        ("t = Sigmoid(normed)  u = Mul(normed, t)  y = Add(u, normed)", 18, 0),
    ],
)
def test_only_a_silu_that_alone_reads_the_result_is_fused(folder, tail, opset, activation):
    result = checked(folder, network(exported() + tail, opset=opset))
    assert attributes(result.node("GroupNorm"))["activation"] == activation


def test_the_runtime_can_still_fuse_to_its_own_operators(folder):
    checked(folder, network(exported(y="first") + "normed = Neg(first)" + SILU))


def test_a_scale_along_another_axis_stays_outside(folder):
    model = network(exported(y="y"), x="float[N,8,8,8]", gamma=(8, 1), beta=(8,))
    assert checked(folder, model).operators.keys() >= {"our GroupNorm", "Mul", "Add"}


def test_weights_that_a_caller_may_replace_are_not_copied(folder):
    model = network(exported(y="y"), ", float[8,1,1] gamma")
    assert checked(folder, model).operators["our GroupNorm"] == 1


def test_an_input_of_another_shape_is_reshaped(folder):
    body = exported(y="y", shape="Constant<value_ints = [0, 8, 2, -1]>()")
    assert checked(folder, network(body, x="float[N,4,H,4]")).operators["our GroupNorm"] == 1


@pytest.mark.parametrize("opset, length", [(18, 4), (21, 8)])
def test_the_standard_node(folder, opset, length):
    body = "normed = GroupNormalization<num_groups = 4>(x, gamma, beta)" + SILU
    result = folder.optimize(network(body, opset=opset, gamma=(length,), beta=(length,)))
    result.check(**SIZES[0])
    assert "1  group norm + SiLU" in result.report


@pytest.mark.parametrize("skip", ["[N,H,W,8]", "[N,1,1,8]", "[8]"])
def test_microsofts_node_with_channels_last(folder, skip):
    body = """sum = Add(x, skip)
        normed = com.microsoft.GroupNorm<groups = 2, activation = 0>(sum, gamma, beta)"""
    model = network(body + SILU, f", float{skip} skip", x="float[N,H,W,8]", gamma=(8,), beta=(8,))
    assert checked(folder, model).operators["our SkipGroupNorm"] == 1


@pytest.mark.parametrize(
    "body",
    [
        "sum = Add(x, x)  y = ai.opwright.GroupNorm<groups = 2>(sum)",
        'y = ai.opwright.GroupNorm<groups = 2>(x, "", beta)',
        'y = ai.opwright.SkipGroupNorm<groups = 2>(x, gamma, "", x)',
    ],
)
def test_a_missing_scale_or_bias_is_written_out(folder, body):
    result = checked(folder, network(body, x="float[N,H,W,8]", gamma=(8,), beta=(8,)))
    (node,) = [node for node in result.model.graph.node if node.op_type != "Constant"]
    assert all(node.input)


def test_microsofts_skip_node_keeps_its_sum(folder):
    body = """normed, sum = com.microsoft.SkipGroupNorm<groups = 2, activation = 0>(
        x, gamma, beta, x, beta)  z = Neg(sum)"""
    model = network(
        body + SILU, "", ", float[N,H,W,8] z", x="float[N,H,W,8]", gamma=(8,), beta=(8,)
    )
    assert checked(folder, model).operators == {"our SkipGroupNorm": 1, "Neg": 1}


@pytest.mark.parametrize("order", ["x, skip", "skip, x"])
@pytest.mark.parametrize("skip", ["[N,8,H,W]", "[N,8,1,1]", "[1,8,1,1]", "[8,1,1]"])
def test_a_sum_is_fused(folder, skip, order):
    model = network(f"sum = Add({order})" + exported("sum") + SILU, f", float{skip} skip")
    result = checked(folder, model)
    assert "Add" not in result.operators
    assert result.node("SkipGroupNorm").output == ["y"]


@pytest.mark.parametrize(
    "terms",
    [
        "a = Add(x, bias)  sum = Add(a, skip)",
        "a = Add(x, bias)  sum = Add(skip, a)",
        "a = Add(x, skip)  sum = Add(bias, a)",
    ],
)
@pytest.mark.parametrize("skip", ["[N,8,H,W]", "[N,8,1,1]"])
def test_a_bias_joins_the_sum(folder, terms, skip):
    model = network(terms + exported("sum", "y"), f", float{skip} skip", bias=(1, 8, 1, 1))
    result = checked(folder, model)
    assert "Add" not in result.operators
    assert len(result.node("SkipGroupNorm").input) == 5


def test_the_sum_is_kept_for_an_earlier_reader(folder):
    body = "sum = Add(x, x)  z = Neg(sum)  same = Div(sum, one)" + exported("same", "y")
    result = checked(folder, network(body, "", ", float[N,8,H,W] z", one=np.ones((), "f")))
    assert result.node("SkipGroupNorm").output == ["y", "sum"]


def test_shapes_are_followed_through_convolutions(folder):
    body = """
        down = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(x, w)
        main = Conv<pads = [1, 1, 1, 1]>(down, w)
        sum = Add(down, main)"""
    result = folder.optimize(network(body + exported("sum", "y"), w=(8, 8, 3, 3)))
    result.check(**SIZES[0])
    assert result.operators["our SkipGroupNorm"] == 1


@pytest.mark.parametrize("skip", ["[N,8,H,1]", "[M,8,H,W]", "[M,8,1,1]", "[N,1,H,W]"])
def test_a_sum_that_may_broadcast_otherwise_is_left(folder, skip):
    result = folder.optimize(
        network("sum = Add(x, skip)" + exported("sum", "y"), f", float{skip} skip")
    )
    result.check(N=2, M=1, H=3, W=3)
    assert result.operators["our GroupNorm"] == result.operators["Add"] == 1
    assert "Add: one side may be broadcast" in result.report


def test_a_scale_that_is_computed_from_the_sum(folder):
    body = "sum = Add(x, x)  mean = ReduceMean(sum, axes)" + exported("sum", "y", "Mul(back, mean)")
    result = checked(folder, network(body, axes=np.array([0, 2, 3])))
    assert result.operators["our GroupNorm"] == 1
    assert "computed after it" in result.report


@pytest.mark.parametrize(
    "old, new, reason",
    [
        ("[0, 4, -1]", "[1, 4, -1]", "may change the batch size"),
        ("Reshape(x,", "mine.Op(x,", "does not show its rank"),
    ],
)
def test_what_cannot_be_proved_is_left_as_it_is(folder, old, new, reason):
    model = network(exported(y="y").replace(old, new))
    result = folder.optimize(model)
    assert result.model == model
    assert reason in result.report


@pytest.mark.parametrize(
    "x, reason", [("double[N,8,H,W]", "no kernel for float64"), ("float[N,8,2,2,2,2]", "rank")]
)
def test_what_the_operator_does_not_take_is_left(folder, x, reason):
    body = "y = GroupNormalization<num_groups = 4>(x, gamma, beta)"
    assert reason in folder.optimize(network(body, opset=21, x=x, gamma=(8,), beta=(8,))).report


def test_a_scale_is_not_made_up_for_any_number_of_channels(folder):
    model = network(exported(y="y"), x=f"float[N,{1 << 40},H,W]")
    assert "a million channels" in folder.optimize(model).report


def test_in_a_subgraph(folder):
    body = f"""y = If(flag) <
        then_branch = a () => (float[N,8,H,W] normed) {{ {exported()} }},
        else_branch = b () => (float[N,8,H,W] same) {{ same = Identity(x) }}>"""
    result = folder.optimize(network(body, ", bool flag"))
    result.check(feeds={"flag": np.array(True)}, **SIZES[0])
    assert result.operators["our GroupNorm"] == 1


def test_a_subgraph_that_reads_the_sum_keeps_it(folder):
    branch = "() => (float[N,8,H,W] z{0}) {{ z{0} = Neg(sum) }}".format
    body = f"z = If(flag) <then_branch = a {branch(1)}, else_branch = b {branch(2)}>"
    model = network(
        "sum = Add(x, x)" + exported("sum", "y") + body, ", bool flag", ", float[N,8,H,W] z"
    )
    assert checked(folder, model).node("SkipGroupNorm").output == ["y", "sum"]


def test_in_a_function_that_is_called_with_two_shapes(folder):
    text = f"""g (float[N,8,H,W] a, float[N,8,2,2] b) => (float[N,8,H,W] c, float[N,8,2,2] d) {{
            c = local.Norm(a, scale, bias)  d = local.Norm(b, bias, scale) }}
        <domain: "local", opset_import: ["": 18]>
        Norm (x, gamma, beta) => (y) {{ {exported(y="y")} }}"""
    result = checked(folder, parse(text, scale=(8, 1, 1), bias=(8, 1, 1)))
    assert result.operators["our GroupNorm"] == 1


@pytest.mark.parametrize("outputs, count", [("", 1), (", float[N,8,H,W] sum", 2)])
def test_tensorrt_gets_what_its_parser_needs(folder, outputs, count):
    model = network("sum = Add(x, x)" + exported("sum", "y"), "", outputs)
    # The second step takes a model that has our nodes already.
    first = folder.optimize(model).path.rename(folder.path / "first.onnx")
    for source in (first, model):
        result = folder.optimize(source, "tensorrt")
        found = attributes(result.node("SkipGroupNorm"))
        assert (found["plugin_namespace"], found["plugin_version"]) == (b"opwright", b"1")
        assert found["num_outputs"] == count
        result.path.unlink()
