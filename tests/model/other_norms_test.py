"""Instance norms, norms written as arithmetic or left between Casts, and the activations."""

import numpy as np
import pytest
from group_norm_test import checked, exported, network
from support import attributes, parse


def scalars(**values):
    return {name: np.float32(value) for name, value in values.items()}


def axes(*values):
    return np.array(values, np.int64)


ERF = "a = Div(normed, root2)  b = Erf(a)  c = Add(b, one)"
NUMBERS = scalars(root2=2**0.5, one=1, half=0.5, two=2, eps=0.01, minus_half=-0.5, gain=8**0.5)


@pytest.mark.parametrize(
    "tail, opset, activation",
    [
        ("y = Relu(normed)", 18, "relu"),
        ("y = LeakyRelu<alpha = 0.3>(normed)", 18, "leaky_relu"),
        ("y = Gelu(normed)", 20, "gelu"),
        ('y = Gelu<approximate = "tanh">(normed)', 20, "gelu_tanh"),
        (f"{ERF}  d = Mul(normed, c)  y = Mul(d, half)", 18, "gelu"),
        (f"{ERF}  d = Mul(half, c)  y = Mul(normed, d)", 18, "gelu"),
        (f"{ERF}  d = Mul(normed, c)  y = Mul(d, two)", 18, None),
        (
            ERF.replace("root2", "two") + " d = Mul(normed, c)  y = Mul(d, half)",
            18,
            None,
        ),
        ("r = Relu(normed)  y = Add(r, normed)", 18, None),
    ],
)
def test_an_activation_that_alone_reads_the_result_is_fused(folder, tail, opset, activation):
    body = "sum = Add(x, z)" + exported("sum") + tail
    result = checked(folder, network(body, ", float[N,8,H,W] z", opset=opset, **NUMBERS))
    if activation is None:
        assert attributes(result.node("SkipGroupNorm"))["activation"] == 0
    else:
        node = result.node("FusedGroupNorm")
        assert attributes(node)["activation"] == activation.encode() and len(node.input) == 4


@pytest.mark.parametrize("inputs", ["", ", float[8] scale"])
def test_an_instance_norm_has_a_group_for_each_channel(folder, inputs):
    body = "n = InstanceNormalization<epsilon = 0.1>(x, scale, bias)  y = LeakyRelu(n)"
    model = network(body, inputs, bias=(8,), **({} if inputs else {"scale": (8,)}))
    result = checked(folder, model)
    assert result.operators == {"our FusedGroupNorm": 1}
    assert attributes(result.node("FusedGroupNorm"))["groups"] == 8


@pytest.mark.parametrize(
    "old, new",
    [
        ("[1.0, 1.0, 1.0, 1.0]", "[1.0, 2.0, 1.0, 1.0]"),
        ("Add(scaled, beta)", "Add(scaled, beta)  z = Neg(unit)"),
    ],
)
def test_what_is_not_a_whole_group_norm_is_still_an_instance_norm(folder, old, new):
    result = checked(folder, network(exported(y="y").replace(old, new)))
    assert result.operators["our GroupNorm"] == 1 and result.operators["Reshape"] == 2


CENTRED = "m = ReduceMean(x, axes)  d = Sub(x, m)"
VARIANCE = f"{CENTRED}  dd = Mul(d, d)  v = ReduceMean(dd, axes)  ve = Add(v, eps)"
SQUARES = "xx = Pow(x, two)  q = ReduceMean(xx, axes)"
LENGTH = "l = ReduceL2(x, axes)  c = Clip(l, eps)  whole = Shape(x)  e = Expand(c, whole)"
FORMULAS = {
    "convnext": (
        "layer",
        f"{VARIANCE}  s = Sqrt(ve)  n = Div(d, s)  g = Mul(gamma, n)  y = Add(g, beta)",
    ),
    "keras": (
        "layer",
        f"""{VARIANCE}  s = Sqrt(ve)  r = Reciprocal(s)  a = Mul(r, gamma)  xa = Mul(x, a)
        ma = Mul(m, a)  b = Sub(beta, ma)  y = Add(xa, b)""",
    ),
    "flax": (
        "layer",
        f"""{CENTRED} {SQUARES}  mm = Mul(m, m)  v = Sub(q, mm)  ve = Add(eps, v)
        r = Pow(ve, minus_half)  y = Mul(d, r)""",
    ),
    "gemma": (
        "rms",
        f"""{SQUARES}  qe = Add(q, eps)  s = Sqrt(qe)  r = Div(one, s)  n = Mul(x, r)
        w = Add(one, gamma)  y = Mul(n, w)""",
    ),
    "wan": (
        "l2",
        f"{LENGTH}  n = Div(x, e)  k = Mul(n, gain)  g = Mul(k, gamma)  y = Add(g, beta)",
    ),
}


def formula(body, reduced, is_last=False):
    x, vector = ("float[N,H,W,8]", (8,)) if is_last else ("float[N,8,H,W]", (8, 1, 1))
    return network(body, x=x, axes=axes(*reduced), gamma=vector, beta=vector, **NUMBERS)


@pytest.mark.parametrize("is_last", [False, True])
@pytest.mark.parametrize("name", FORMULAS)
def test_a_formula_over_the_channels(folder, name, is_last):
    mode, body = FORMULAS[name]
    result = checked(folder, formula(body, [-1 if is_last else 1], is_last))
    found = attributes(result.node("ChannelNorm"))
    assert (found["mode"], found["channels_last"]) == (mode.encode(), is_last)
    assert result.node("ChannelNorm").output == ["y"] and "Left:" not in result.report
    assert not any(op.startswith("Reduce") for op in result.operators)


@pytest.mark.parametrize("is_last", [False, True])
@pytest.mark.parametrize("name", ["convnext", "keras", "flax"])
def test_a_formula_over_the_pixels_is_an_instance_norm(folder, name, is_last):
    result = folder.optimize(formula(FORMULAS[name][1], [1, 2] if is_last else [3, 2], is_last))
    result.check(1e-4, N=2, H=5, W=3)
    assert result.operators.keys() - {"Constant"} == {"our GroupNorm"}


@pytest.mark.parametrize(
    "shape, split, reduced, vector",
    [
        ("N,3,5,8", [-1, 3, 5, 2, 4], [1, 2, 4], (2, 4)),
        ("N,8,3,5", [0, 2, 4, 15], [2, 3], (2, 4, 1)),
    ],
)
def test_a_formula_over_groups(folder, shape, split, reduced, vector):
    body = FORMULAS["keras"][1].replace("y = ", "z = ")
    text = f"""g (float[{shape}] image) => (float[?,?,?,?] y) {{
        x = Reshape(image, split) {body} whole = Shape(image)  y = Reshape(z, whole) }}"""
    weights = {"split": axes(*split), "axes": axes(*reduced), "gamma": vector, "beta": vector}
    result = folder.optimize(parse(text, **weights, eps=NUMBERS["eps"]))
    result.check(N=3)
    assert attributes(result.node("GroupNorm"))["groups"] == 2
    assert result.operators.keys() - {"Constant"} == {"our GroupNorm"}


@pytest.mark.parametrize(
    "body, reduced",
    [
        (FORMULAS["convnext"][1], [2]),
        (FORMULAS["convnext"][1], [0, 2, 3]),
        (FORMULAS["gemma"][1], [2, 3]),
        (f"{VARIANCE}  s = Sqrt(ve)  y = Div(x, s)", [1]),
        (f"{CENTRED} {SQUARES}  qe = Add(q, eps)  s = Sqrt(qe)  y = Div(d, s)", [1]),
        (f"{VARIANCE}  s = Sqrt(v)  se = Add(s, eps)  y = Div(d, se)", [1]),
        (
            VARIANCE.replace("m = ReduceMean(x, axes)", "m = ReduceMean(x)")
            + " s = Sqrt(ve)  y = Div(d, s)",
            [1],
        ),
        (f"{VARIANCE}  s = Sqrt(ve)  y = Mul(d, s)", [1]),
        ("l = ReduceL2(x, axes)  c = Clip(l, eps, one)  y = Div(x, c)", [1]),
    ],
)
def test_a_formula_that_only_resembles_a_norm_stays(folder, body, reduced):
    result = folder.optimize(formula(body, reduced))
    assert "Fused nothing" in result.report


def test_what_follows_the_formula_stays(folder):
    body = FORMULAS["convnext"][1].replace("y = ", "z = ") + " u = Mul(z, gamma)  y = Add(u, n)"
    result = checked(folder, formula(body, [1]))
    assert result.operators["our ChannelNorm"] == 1


WIDEN, NARROW = "Cast<to = 1>", "Cast<to = 10>"
INNER = (
    exported(y="y")
    .replace("unit = Inst", f"wide = {WIDEN}(grouped)  w = Inst")
    .replace("(grouped, ones, zeros)", f"(wide, ones, zeros)  unit = {NARROW}(w)")
)


@pytest.mark.parametrize(
    "body, weight_type",
    [
        (INNER, "f2"),
        (f"wide = {WIDEN}(x) {exported('wide')} y = {NARROW}(normed)", "f4"),
        (f"wide = {WIDEN}(x) {exported('wide')} r = Relu(normed)  y = {NARROW}(r)", "f4"),
        (f"wide = {WIDEN}(x) {exported('wide')} r = {NARROW}(normed)  y = Relu(r)", "f4"),
        (
            f"""wide = {WIDEN}(x) {SQUARES.replace("(x,", "(wide,")}  qe = Add(q, eps)  s = Sqrt(qe)
            n = Div(wide, s)  h = {NARROW}(n)  y = Mul(h, gamma)""",
            "f2",
        ),
    ],
)
def test_casts_around_a_norm_go(folder, body, weight_type):
    random = np.random.default_rng(0)
    gamma, beta = random.standard_normal((2, 8, 1, 1)).astype(weight_type)
    text = f"g (float16[N,8,H,W] x) => (float16[?,?,?,?] y) {{ {body} }}"
    result = folder.optimize(parse(text, gamma=gamma, beta=beta, axes=axes(1), **NUMBERS))
    result.check(5e-3, N=2, H=5, W=3)
    (node,) = [node for node in result.model.graph.node if node.op_type != "Constant"]
    assert (node.domain, node.input[0], node.output) == ("ai.opwright", "x", ["y"])
