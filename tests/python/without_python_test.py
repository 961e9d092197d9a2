"""libopwright_torch.so, which defines the operators in C++."""

import os
import subprocess
import sys
from pathlib import Path

import opwright
import pytest

torch = pytest.importorskip("torch")

import opwright.torch  # noqa: E402
from packages import Runner  # noqa: E402
from torch.nn import functional  # noqa: E402

LOAD = "import opwright, torch; torch.ops.load_library(opwright.torch_library())\n"


def run_python(code, *arguments):
    result = subprocess.run(
        [sys.executable, "-c", code, *arguments],
        cwd=Path(__file__).parent,
        env=os.environ | {"PYTHONPATH": str(Path(opwright.__file__).parents[1])},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    return result


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gamma = torch.nn.Parameter(torch.randn(8))
        self.norm = opwright.torch.Instance(torch.ops.opwright.GroupNorm, groups=4, channels_last=0)

    def forward(self, x, indices):
        y, total = opwright.skip_group_norm(x, x.sin(), 2, self.gamma, epsilon=0.1, return_sum=True)
        padded = opwright.channel_norm(y.transpose(2, 3), mode="l2", pad=[(1, 2)])
        return padded, opwright.scatter_elements(
            self.norm(total), indices, y, axis=3, reduction="max"
        )

    def expected(self, x, indices):
        total = (x + x.sin()).double()
        y = functional.group_norm(total, 2, self.gamma.double(), eps=0.1)
        padded = functional.pad(functional.normalize(y.transpose(2, 3)), [0, 0, 1, 2])
        return padded, functional.group_norm(total, 4).scatter_reduce(3, indices, y, "amax")


def inputs_of(batch, device):
    return torch.randn(batch, 8, 3, 5, device=device), torch.randint(
        5, (batch, 8, 3, 5), device=device
    )


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    return Runner(tmp_path_factory.mktemp("packages"))


def test_a_package_runs_in_a_cxx_program(runner, device):
    model, library = Model().to(device), opwright.torch_library()
    batch = {0: torch.export.Dim("batch")}
    package = runner.compile(model, inputs_of(2, device), [batch, batch])
    inputs = inputs_of(3, device)
    assert "Could not find schema" in runner.run(package, inputs)
    for loading in ({"libraries": [library]}, {"preloaded": [library]}):
        outputs = runner.run(package, inputs, **loading)
        assert isinstance(outputs, tuple), outputs
        for got, expected in zip(outputs, model.expected(*inputs), strict=True):
            torch.testing.assert_close(got.double(), expected, rtol=1e-4, atol=1e-4)
    message = runner.run(package, (inputs[0], inputs[1] + 5), [library])
    assert device == "cuda" or "indices" in message


def test_every_conformance_case_passes(device):
    code = """
import sys, conformance_test, conftest
def call(name, *arguments):
    try:
        return getattr(torch.ops.opwright, name)(*arguments)
    except RuntimeError as error:  # Any C++ exception but PyTorch's own becomes this.
        raise ValueError(error) from None
for file in conformance_test.OWN_FILES:
    conformance_test.check_cases(file, conftest.open_kind("torch", sys.argv[1]), call)
assert "opwright.torch" not in sys.modules
"""
    assert "cases ran" in run_python(LOAD + code, device).stdout


def test_it_keeps_no_reference_to_its_arguments():
    code = """
import weakref
x, gamma = torch.ones(1, 4, 3), torch.ones(4)
alive = [weakref.ref(each.untyped_storage()) for each in (x, gamma)]
(y,) = torch.ops.opwright.ChannelNorm(x, gamma, *[None] * 6, channels_last=0, activation="relu")
alive.append(weakref.ref(y.untyped_storage()))
try:
    torch.ops.opwright.GroupNorm(x, gamma, gamma, 3, channels_last=0)
except RuntimeError as error:
    print(error)
del x, gamma, y
assert [each() for each in alive] == [None] * 3
"""
    assert "C % groups == 0 is broken" in run_python(LOAD + code).stdout


@pytest.mark.parametrize(
    "order",
    [LOAD + "import opwright.torch\n", "import opwright.torch\n" + LOAD],
    ids=["after", "before"],
)
def test_python_may_define_them_too(order):
    code = """
x = torch.tensor([[[1.0, 3.0]]], requires_grad=True)
y = torch.compile(opwright.group_norm, backend="aot_eager", fullgraph=True)(x, 1, epsilon=0)
print(y.tolist(), y.requires_grad)
"""
    assert run_python(order + code).stdout == "[[[-1.0, 1.0]]] True\n"


def test_without_pytorch_it_says_so():
    code = """
import ctypes, opwright
error = ctypes.CDLL(opwright.torch_library()).opwright_torch_error
error.restype = ctypes.c_char_p
print(error().decode())
"""
    result = run_python(code)
    assert "cannot load PyTorch" in result.stdout and "cannot load PyTorch" in result.stderr
