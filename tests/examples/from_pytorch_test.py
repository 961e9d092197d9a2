"""From an operator that PyTorch has, to a model that runs in ONNX Runtime."""

import runpy
import shutil
import sys

import onnx
import onnxruntime
import opwright.torch
import pytest
import torch
from projects import ROOT, build, run

SOURCE = ROOT / "tests/examples/data/own_operators.py"
OPERATORS = runpy.run_path(str(SOURCE))
KERNEL = """
#include <opwright/portable.hpp>
#include "operators.hpp"
void scaled_pool_op::cpu_and_cuda(const Tensors& t, const Attributes& a,
                                  const opwright::Context& c) {
  opwright::portable::gather<3>(c, t.output, {t.x, {t.scale, 1}},
      OPWRIGHT_LAMBDA(const auto& x, const auto& scale, auto n, auto channel, auto i) {
    float top = -INFINITY;
    for (int k = 0; k < a.window; ++k) top = fmaxf(top, x(n, channel, i * a.window + k));
    return top * a.gain * scale(channel);
  });
}
"""


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.scale = torch.nn.Parameter(torch.randn(3))

    def forward(self, x):
        y = OPERATORS["scaled_pool"](x, self.scale, 2).relu()
        return torch.ops.mine.scaled_pool(y, None, window=3, gain=-2.0).flatten(1)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pool")
    example = (torch.randn(1, 3, 9), torch.randn(3), 2)
    source = shutil.copy(SOURCE, folder)
    spec = opwright.torch.write_spec(OPERATORS["scaled_pool"], folder, example, defined_in=source)
    run("opwright", "generate", spec, "-o", folder, "--portable")
    (folder / "src/scaled_pool.portable.cpp").write_text(KERNEL)
    build(folder, "-DOPWRIGHT_CUDA=OFF")
    opwright.torch.load_library(folder / "build/libscaled_pool.so")
    return folder


def test_the_operator_itself_is_the_reference(project):
    command = ["opwright", "test", project / "spec.yaml", "--device=cpu"]
    command += ["--library", project / "build/libscaled_pool.so"]
    assert run(*command).endswith("3 passed, 0 failed\n")
    (project / SOURCE.name).write_text(SOURCE.read_text().replace("amax", "amin"))
    assert run(*command, status=1).endswith("0 passed, 3 failed\n")


@pytest.mark.parametrize("dynamo", [True, False])
def test_an_exported_model_has_the_plugins_node(project, tmp_path, dynamo):
    model, path = Model().eval(), tmp_path / "model.onnx"
    free = {"dynamic_shapes": [{0: "n", 2: "l"}]} if dynamo else {"dynamic_axes": {"x": [0, 2]}}
    with opwright.torch.use_plugin(torch.ops.mine.scaled_pool, torch.ops.scaled_pool.scaled_pool):
        torch.onnx.export(
            model, (torch.randn(2, 3, 24),), path, input_names=["x"], dynamo=dynamo, **free
        )
    assert [node.domain for node in onnx.load(path).graph.node].count("scaled_pool") == 2

    options = onnxruntime.SessionOptions()
    options.register_custom_ops_library(str(project / "build/libscaled_pool_onnxruntime.so"))
    x = torch.randn(5, 3, 31)
    (y,) = onnxruntime.InferenceSession(path, options).run(None, {"x": x.numpy()})
    torch.testing.assert_close(torch.from_numpy(y), model(x))


def test_an_argument_that_the_plugin_lacks_is_refused():
    with opwright.torch.use_plugin(torch.ops.mine.positives, torch.ops.opwright.GroupNorm):
        with pytest.raises(ValueError, match="has nothing named 'x'"):
            OPERATORS["positives"](torch.ones(2))


def test_an_extensions_shapes_follow_its_plain_integers(tmp_path):
    example = (torch.randn(4, 3), torch.tensor([3, 0]), [1, 0], False, "constant")
    spec = opwright.torch.write_spec(torch.ops.mine.take, tmp_path, example, defined_in=SOURCE)
    call = [
        "opwright",
        "shapes",
        spec,
        "--input=rows=5:int64",
        "--attr=pad=2,4",
        "--attr=mode=constant",
    ]
    shapes = run(*call, "--input=x=7x9:float16", "--attr=total=0")
    assert shapes == "output0=5x15:float16\noutput1=5:float32\n"
    # The first gives other shapes, and the operator does not run the second.
    assert "total" in run(*call, "--input=x=7x9", "--attr=total=1", status=1)
    assert "bfloat16" in run(*call, "--input=x=7x9:bfloat16", "--attr=total=0", status=1)
    assert "rows: {shape: [2], value: [3, 0]}" in spec.read_text()


def test_what_cannot_be_derived_is_said(tmp_path):
    def write(name, defined_in=SOURCE):
        return opwright.torch.write_spec(
            OPERATORS[name], tmp_path, [torch.randn(4)], defined_in=defined_in
        )

    with pytest.raises(ValueError, match="writes to an input"):
        write("double")
    with pytest.raises(FileNotFoundError, match="neither a file nor a module"):
        write("positives", "no/such.py")
    assert not list(tmp_path.iterdir())
    assert "needs a rule, or a size" in write("positives").read_text()
    with pytest.raises(FileExistsError):
        write("positives")


def test_importing_its_wheel_registers_the_operator(project, tmp_path):
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path, project]
    run(*pip, "-Ccmake.define.OPWRIGHT_CUDA=OFF")
    use = """
import scaled_pool, torch
print(torch.ops.scaled_pool.scaled_pool(torch.tensor([[[1.0, 4, 3, 2]]]), None, 2).tolist())
"""
    assert run(sys.executable, "-c", use, cwd=tmp_path).endswith("[[[6.0, 4.5]]]\n")
