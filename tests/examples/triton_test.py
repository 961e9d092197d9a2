"""Triton kernels: the example in PyTorch, and what the build of a project does and refuses."""

import os
import shutil
from pathlib import Path

import opwright.torch
import pytest
import torch
from projects import ROOT, build, run

LIBRARY = Path(os.environ["OPWRIGHT_EXAMPLES"]) / "swiglu/libswiglu.so"
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
opwright.torch.load_library(LIBRARY)

SPEC = """
name: Affine
inputs:
  x: {type: float32, shape: [N]}
  bias: {type: float32, shape: [N], optional: true}
outputs: {y: {like: x}}
attributes: {gain: {type: float32, default: 2.5}, shift: {type: int64, default: 3}}
triton:
  file: affine.py
  function: affine
  arguments: {count: N}
  grid: ["ceil_div(N, BLOCK)"]
  configs: [{BLOCK: 128}]
"""
KERNEL = """
import triton
import triton.language as tl
from helper import scaled

@triton.autotune([triton.Config({"BLOCK": 64})], key=[])
@triton.jit
def affine(gain, x, bias, shift, y, count, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = scaled(tl.load(x + i, i < count), gain) + shift
    if bias is not None:
        value += tl.load(bias + i, i < count)
    tl.store(y + i, value, i < count)
"""
HELPER = "import triton\n@triton.jit\ndef scaled(x, gain):\n    return x * gain\n"


def swiglu(x):
    gate, up = x.double().chunk(2, -1)
    return (torch.nn.functional.silu(gate) * up).to(x.dtype)


@needs_gpu
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize(("width", "offset"), [(4096, 0), (4096, 1), (2054, 0), (0, 0)])
def test_swiglu_eager_and_in_a_graph(dtype, width, offset):
    x = torch.randn(6 * width + offset, dtype=dtype, device="cuda")[offset:].view(2, 3, width)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = torch.ops.swiglu.SwiGlu(x)
    graph.replay()
    torch.testing.assert_close(y, swiglu(x))
    torch.testing.assert_close(torch.ops.swiglu.SwiGlu(x), swiglu(x))


@needs_gpu
def test_swiglu_compiled():
    x = torch.randn(5, 64, device="cuda")
    compiled = torch.compile(
        lambda x: torch.ops.swiglu.SwiGlu(x), backend="aot_eager", fullgraph=True
    )
    torch.testing.assert_close(compiled(x), swiglu(x))


def test_the_cpu_is_refused_and_its_tests_are_skipped():
    with pytest.raises(RuntimeError, match="no kernel for cpu"):
        torch.ops.swiglu.SwiGlu(torch.ones(2, 2))
    spec = ROOT / "examples/swiglu/spec.yaml"
    output = run("opwright", "test", spec, "--library", LIBRARY, "--device=cpu", status=1)
    assert "skipped: SwiGlu runs only on a GPU\n0 passed, 0 failed" in output


def test_the_library_needs_no_python_and_holds_no_path():
    assert "python" not in run("ldd", LIBRARY).lower()
    assert bytes(ROOT / "examples") not in LIBRARY.read_bytes()


@pytest.fixture
def project(tmp_path):
    if not shutil.which("nvcc"):
        pytest.skip("there is no nvcc")
    folder = tmp_path / "a kernel"
    folder.mkdir()
    for name, text in {"spec.yaml": SPEC, "affine.py": KERNEL, "helper.py": HELPER}.items():
        (folder / name).write_text(text)
    run("opwright", "generate", folder / "spec.yaml", "-o", folder)
    return folder


def test_an_edit_of_an_imported_file_is_compiled(project):
    assert not list((project / "src").iterdir())
    library = project / "build/libaffine.so"
    build(project, target="affine_native")
    first = library.read_bytes()
    (project / "helper.py").write_text(HELPER.replace("x * gain", "x / gain"))
    build(project, target="affine_native")
    assert library.read_bytes() != first
    if torch.cuda.is_available():
        opwright.torch.load_library(library)
        x = torch.randn(1001, device="cuda")
        torch.testing.assert_close(torch.ops.affine.Affine(x, None), x / 2.5 + 3)
        torch.testing.assert_close(torch.ops.affine.Affine(x, x, 2.0, -7), 1.5 * x - 7)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("function: affine", "function: other", "no function 'other'"),
        ("{count: N}", "{length: N}", "nothing to pass as 'count'"),
        ("BLOCK: 128", "BLOCK: 128, TILE: 1", "a config sets 'TILE'"),
        ("BLOCK: 128", "BLOCK: 100", "power of 2"),
        ("file: affine.py", "file: gone.py", "gone.py is missing"),
        ("N, BLOCK", "N, BLOK", "did you mean 'BLOCK'"),
        ("[{BLOCK: 128}]", "[{BLOCK: 128}, {num_warps: 1}]", "must set the same names"),
    ],
)
def test_a_mistake_is_named(project, old, new, cause):
    (project / "spec.yaml").write_text(SPEC.replace(old, new))
    glue = ["--glue", "--name=affine", "--architectures=90", "-o", project / "glue"]
    assert cause in run("opwright", "generate", project / "spec.yaml", *glue, status=2)
