"""Functions, subgraphs, names, and nodes in any order."""

import dataclasses
import random

import numpy as np
import onnx
import pytest
from group_norm_test import SILU, SIZES, exported, network
from onnxruntime.transformers.float16 import convert_float_to_float16
from support import attributes, nodes_in, parse, run

LOCAL = '<domain: "local", opset_import: ["": 18, "local": 1, "com.microsoft": 1]>'
SCATTER = 'ScatterElements<reduction = "add">(d, i, d)'
INDICES = np.array([0, 0, 1])


def shuffle(graph, seed):
    nodes = list(graph.node)
    random.Random(seed).shuffle(nodes)
    graph.CopyFrom(onnx.helper.make_graph(nodes, "g", graph.input, graph.output, graph.initializer))


def test_nodes_as_the_float16_converter_leaves_them(folder):
    model = network(exported(y="y"))
    for number, node in enumerate(model.graph.node):
        node.name = str(number)
        if node.op_type == "Constant" and node.attribute[0].floats:
            values = onnx.numpy_helper.from_array(np.float32(node.attribute[0].floats))
            node.attribute[0].CopyFrom(onnx.helper.make_attribute("value", values))
    result = folder.optimize(convert_float_to_float16(model, keep_io_types=True))
    result.check(tolerance=2e-2, **SIZES[0])
    assert result.operators["our GroupNorm"] == 1


@pytest.mark.parametrize("seed", range(4))
def test_shuffled_nodes_fuse_as_sorted_ones_do(folder, seed):
    inner = "scale = Neg(gamma)  sum = Add(x, late)" + exported("sum", mul="Mul(back, scale)")
    model = network(
        f"""late = Abs(x)  z = If(flag) <
        then_branch = a () => (float[N,8,H,W] y) {{ {inner} {SILU} }},
        else_branch = b () => (float[N,8,H,W] same) {{ same = Identity(x) }}>
        w = Abs(z)""",
        ", bool flag",
    )
    model.graph.output[0].name = "w"
    ordered = folder.path / "ordered.onnx"
    onnx.save(model, ordered)
    shuffle(model.graph.node[1].attribute[0].g, seed)
    shuffle(model.graph, seed)
    result = dataclasses.replace(folder.optimize(model), source=ordered)
    onnx.checker.check_model(result.model)
    result.check(feeds={"flag": np.array(True)}, **SIZES[0])
    assert "1  Add + group norm + SiLU" in result.report


def test_a_cycle_is_refused(folder):
    path = folder.save(parse("g (float x) => (float y) { y = Add(x, t)  t = Neg(y) }"))
    done = folder.opwright("optimize", path, "-o", "fast.onnx", "--for=onnxruntime", status=1)
    assert "depends on its own result" in done.stderr


@pytest.mark.parametrize("callee", ["Inner", "Outer"])
@pytest.mark.parametrize("body", [f"y = {SCATTER}", f"t = {SCATTER}  y = Neg(t)"])
def test_a_functions_result_keeps_its_type(folder, body, callee):
    text = f"""g (float[3] d) => (float[3] z) {{ y = local.{callee}(d, i)  z = Relu(y) }}
        {LOCAL} Inner (d, i) => (y) {{ {body} }}
        {LOCAL} Outer (d, i) => (y) {{ t = local.Inner(d, i)  y = Neg(t) }}"""
    result = folder.optimize(parse(text, i=INDICES))
    onnx.checker.check_model(result.model)
    result.check()
    assert result.operators["our ScatterElements_opwright"] == 1


def test_overloads_are_told_apart(folder):
    text = f"""g (float[3] a, double[3] b) => (float[3] y, double[3] z) {{
            y = local.F:single(a, i)  z = local.F:twice(b, i) }}
        <domain: "local", overload: "single", opset_import: ["": 18]> F (d, i) => (y) {{
            y = {SCATTER} }}
        <domain: "local", overload: "twice", opset_import: ["": 18]> F (d, i) => (y) {{
            y = {SCATTER} }}"""
    result = folder.optimize(parse(text, i=INDICES))
    result.check()
    assert "1  ScatterElements\n" in result.report and "no kernel for float64" in result.report


def test_shapes_follow_the_attributes_of_every_call(folder):
    text = f"""g (float[N,8,H,W] x) => (float[?,?,?,?] a, float[?,?,?,?] b) {{
            a = local.F<step = [2, 2]>(x, gamma, beta)  b = local.F(x, gamma, beta) }}
        {LOCAL} F <step: ints = [1, 1]> (x, gamma, beta) => (y) {{
            p = MaxPool<kernel_shape = [1, 1], strides: ints = @step>(x)
            q = Abs(p)  sum = Add(p, q) {exported("sum", "y")} }}"""
    result = folder.optimize(parse(text, gamma=(8, 1, 1), beta=(8, 1, 1)))
    result.check(**SIZES[0])
    assert result.operators["our SkipGroupNorm"] == 1


@pytest.mark.parametrize("other", ["float", "float16"])
@pytest.mark.parametrize("groups", ["groups = 2", "groups: int = @count"])
def test_microsofts_node_in_a_function_that_imports_nothing_else(folder, groups, other):
    text = f"""g (float[1,3,3,4] a, {other}[1,2,2,4] b) => (float[1,3,3,4] y, {other}[1,2,2,4] z) {{
            s = local.F<count = 2>(a, w)  y = Neg(s)  z = local.F<count = 4>(b, w) }}
        <domain: "local", opset_import: ["com.microsoft": 1]> F <count> (x, w) => (y) {{
            y = com.microsoft.GroupNorm<{groups}, activation = 1>(x, w, w) }}"""
    result = folder.optimize(parse(text, w=(4,)))
    onnx.checker.check_model(result.model)
    result.check(tolerance=2e-3)
    assert result.operators["our GroupNorm"] == 1


def test_a_subgraph_has_the_name_of_a_result_that_moves_before_it(folder):
    branch = "() => (float[N,8,H,W] y) { y = Neg(early) }"
    body = f"""sum = Add(x, x)  early = Abs(sum)
        z = If(flag) <then_branch = a {branch}, else_branch = b {branch}> {exported("sum", "y")}"""
    result = folder.optimize(network(body, ", bool flag", ", float[N,8,H,W] z"))
    onnx.checker.check_model(result.model)
    feeds = {"x": np.ones((1, 8, 2, 2), "f"), "flag": np.array(True)}
    assert (run(result.path, feeds)[1] == -2).all()


def test_a_new_name_is_not_one_that_is_only_declared(folder):
    model = network(exported(y="y"))
    first = folder.optimize(model)
    for name in {node.output[0] for node in first.model.graph.node} - {"y"}:
        model.graph.value_info.append(onnx.helper.make_tensor_value_info(name, 7, [1]))
    first.path.unlink()
    folder.optimize(model).check(**SIZES[0])


def test_a_scale_from_inside_another_pattern(folder):
    body = exported(y="y", mul="Mul(back, other)").replace(
        "shape =",
        """small = Reshape(seed, into)  inner = InstanceNormalization(small, ones, zeros)
        other = Reshape(inner, sizes)  shape =""",
    )
    model = network(body, ", float[1,8,1,1] seed", sizes=np.array([1, 8, 1, 1]))
    folder.optimize(model).check(tolerance=1e-3, **SIZES[0])


def test_the_import_of_microsofts_domain_is_not_added(folder):
    result = folder.optimize(network(exported(y="y")))
    assert [opset.domain for opset in result.model.opset_import] == ["", "ai.opwright"]


@pytest.mark.parametrize("runtime", ["onnxruntime", "tensorrt"])
@pytest.mark.parametrize("domain", ["", "ai.opwright."])
def test_a_name_that_is_onnxs_too_is_never_written(folder, domain, runtime):
    model = parse(f"g (float[3] d) => (float[3] y) {{ y = {domain}{SCATTER} }}", i=INDICES)
    result = folder.optimize(model, runtime)
    result.check()
    (node,) = nodes_in(result.model.graph)
    assert node.op_type == "ScatterElements_opwright"
    if runtime == "tensorrt":
        assert attributes(node) == {
            "axis": 0,
            "reduction": b"add",
            "deterministic": 0,
            "broadcast_indices": 0,
            "in_place": 0,
            "plugin_namespace": b"opwright",
            "plugin_version": b"1",
        }


def test_a_function_for_each_of_many_modules(folder):
    """bench/onnx_scaling.py times such models."""
    count = 3000
    calls = " ".join(f"v{i + 1} = local.F{i}(v{i}, i)" for i in range(count))
    bodies = " ".join(f"{LOCAL} F{i} (d, i) => (y) {{ y = {SCATTER} }}" for i in range(count))
    model = parse(f"g (float[3] v0) => (float[3] v{count}) {{ {calls} }} {bodies}", i=INDICES)
    assert folder.optimize(model).operators["our ScatterElements_opwright"] == count
