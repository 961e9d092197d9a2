"""Every norm and scatter that stays is reported, with the true reason."""

import numpy as np
import pytest
from group_norm_test import network
from support import parse

LOCAL = '<domain: "local", opset_import: ["": 18]>'
SUM = f'{LOCAL} Sum (d, i) => (y) {{ y = ScatterElements<reduction = "add">(d, i, d) }}'
INSTANCE_NORM = "y = InstanceNormalization(x, ones, zeros)"
ARITHMETIC = """mean = ReduceMean(x)  d = Sub(x, mean)  dd = Mul(d, d)  v = ReduceMean(dd)
    s = Sqrt(v)  y = Div(d, s)"""


def reasons(folder, model, runtime="onnxruntime"):
    lines = folder.optimize(model, runtime).report.partition("Left:\n")[2].splitlines()
    return [line[8:] for line in lines if line[:6].strip().isdigit()]


@pytest.mark.parametrize(
    "body, inputs, reason",
    [
        ("y = InstanceNormalization(ones, ones, ones)", "", "InstanceNormalization: its rank is"),
        ("y = LayerNormalization(x, ones)", "", "LayerNormalization: of the norm operators, only"),
        (ARITHMETIC, "", "ReduceMean: it is part of a norm whose formula or axes"),
        ("y = ScatterND(x, i, x)", ", int64[N,1] i", "ScatterND: it has no reduction"),
        ("y = TensorScatter(x, x)", "", "TensorScatter: of the scatters, only"),
        (
            'y = ScatterElements<reduction = "mean">(x, i, x)',
            ", int64[N,8,H,W] i",
            "no such reduction",
        ),
        ("y = mine.GroupNorm(x)", "", "GroupNorm: there is no pattern for this custom operator"),
        ('y = ScatterElements<plugin_namespace = "a">(x, x, x)', "", "it asks for a plugin"),
        (
            "y = com.microsoft.GroupNorm<groups = 2, activation = 2>(x, ones, zeros)",
            "",
            "its activation is neither 0 nor 1",
        ),
        (
            "u = mine.Op(x)  y = GroupNormalization<num_groups = 8>(u, ones, zeros)",
            "",
            "does not show its type",
        ),
    ],
)
def test_a_node_that_stays(folder, body, inputs, reason):
    model = network(body, inputs, ones=np.ones(8, "f"), zeros=np.zeros(8, "f"))
    (said,) = reasons(folder, model)
    assert reason in said


def test_a_sum_of_unknown_rank(folder):
    body = """u = mine.Op(x)  sum = Add(x, u)
        y = com.microsoft.GroupNorm<groups = 2, activation = 0>(sum, gamma, gamma)"""
    (said,) = reasons(folder, network(body, gamma=(8,)))
    assert said.startswith("Add: the model does not show the rank of one side")


def test_a_scale_that_the_runtime_broadcasts(folder):
    body = "y = GroupNormalization<num_groups = 2>(x, gamma, beta)"
    (said,) = reasons(folder, network(body, opset=21, gamma=(1,), beta=(8,)))
    assert "one value for each channel" in said


@pytest.mark.parametrize(
    "body, reason",
    [
        ("y = local.Sum(a, i)  z = local.Sum(b, i)", "its type differs between the calls"),
        ("y = Neg(a)  z = Neg(b)", "its function is never called"),
    ],
)
def test_in_a_function(folder, body, reason):
    text = f"g (float[3] a, int64[3] b, int64[3] i) => (float[3] y, int64[3] z) {{ {body} }} {SUM}"
    (said,) = reasons(folder, parse(text))
    assert reason in said


def test_microsofts_node_is_a_plugin_only_to_tensorrt(folder):
    body = """y = com.microsoft.GroupNorm<groups = 2, activation = 0, channels_last = 0,
        plugin_namespace = "theirs">(x, gamma, gamma)"""
    model = network(body, gamma=(8,))
    assert reasons(folder, model, "tensorrt") == ["GroupNorm: it asks for a plugin by namespace"]
    (folder.path / "fast.onnx").unlink()
    folder.optimize(model).check(N=1, H=2, W=2)
