"""A kernel that crashes, one that reads out of bounds, and the ranges that a profiler sees."""

import json
import os
import signal
from xml.etree import ElementTree

import pytest
from projects import DATA, PREFIX, build, configure, opwright, run

SPEC = """
name: Copy
inputs: {x: {type: float32, shape: [N]}}
outputs: {y: {like: x}}
attributes: {fault: {type: string, default: none}}
tests: {configs: {overread: {attributes: {fault: overread}}}}
"""
KERNEL = """
#include <csignal>
#include <cstdlib>
#include "operators.hpp"
void copy_op::cpu(const Tensors& t, const Attributes& a, const opwright::Context&) {
  if (a.fault == "segfault") std::raise(SIGSEGV);
  if (a.fault == "exit") std::exit(0);
  if (a.fault == "overread") (void)t.x.as<volatile float>()[t.x.shape[0]];
  std::copy_n(t.x.as<float>(), t.x.shape[0], t.y.as<float>());
}
"""
CUDA_KERNEL = """
#include "operators.hpp"
__global__ void copy(const float* x, float* y, std::int64_t stray) {
  (void)static_cast<const volatile float*>(x)[stray];
  y[threadIdx.x] = x[threadIdx.x];
}
void copy_op::cuda(const Tensors& t, const Attributes& a, const opwright::Context& c) {
  const std::int64_t count = t.x.shape[0];
  const std::int64_t stray = a.fault == "overread" ? count : a.fault == "wild" ? 1L << 40 : 0;
  copy<<<1, count, 0, c.stream>>>(t.x.as<float>(), t.y.as<float>(), stray);
}
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("copy")
    (folder / "spec.yaml").write_text(SPEC)
    opwright("generate", folder / "spec.yaml", "-o", folder)
    (folder / "src/copy.cpp").write_text(KERNEL)
    (folder / "src/copy.cu").write_text(CUDA_KERNEL)
    configure(folder, "-DOPWRIGHT_CUDA=OFF")
    build(folder)
    return folder


def run_cases(project, folder, faults, *options, status, build="build", device="cpu"):
    data = {"dtype": "float32", "shape": [2], "data": {"kind": "values", "values": [1, 2]}}
    cases = [
        {
            "name": f"{fault}{i}",
            "attrs": {"fault": fault},
            "inputs": {"x": data},
            "outputs": {"y": data},
        }
        for i, fault in enumerate(faults)
    ]
    (folder / "cases.json").write_text(json.dumps({"op": "Copy", "cases": cases}))
    library = project / build / "libcopy.so"
    return opwright(
        "test",
        folder / "cases.json",
        "--library",
        library,
        f"--device={device}",
        *options,
        status=status,
    )


def test_a_crash_fails_its_case_and_the_run_goes_on(project, tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    faults = ["segfault", "none", "exit", "segfault", "none", "segfault"]
    output = run_cases(project, tmp_path, faults, "--junit", tmp_path / "report.xml", status=1)
    failed = [line.split()[1] for line in output.splitlines() if line.startswith("FAILED")]
    assert failed == ["segfault0", "exit2", "segfault3", "segfault5"]
    assert "signal 11 (Segmentation fault)" in output and "exited with status 0" in output
    assert output.count("6 cases of Copy") == 1 and output.endswith("2 passed, 4 failed\n")
    cases = list(ElementTree.parse(tmp_path / "report.xml").iter("testcase"))
    assert [case.find("failure") is None for case in cases] == [each == "none" for each in faults]
    assert not list((tmp_path / "tmp").iterdir())


def test_a_debugger_can_have_the_crash(project, tmp_path):
    run_cases(project, tmp_path, ["segfault"], "--in-process", status=-signal.SIGSEGV)


def test_each_run_is_an_nvtx_range(project, tmp_path, monkeypatch):
    headers = os.environ.get("OPWRIGHT_CUDA_INCLUDE")
    if not headers:
        pytest.skip("opwright was built without CUDA, whose toolkit has NVTX")
    profiler = tmp_path / "libprofiler.so"
    run("cc", "-shared", "-fPIC", f"-I{headers}", DATA / "profiler.c", "-o", profiler)
    monkeypatch.setenv("NVTX_INJECTION64_PATH", str(profiler))
    assert "push opwright Copy\npop\n" in run_cases(project, tmp_path, ["none"], status=0)


def test_it_installs_without_a_path_of_this_machine(project, tmp_path):
    run("cmake", "--install", project / "build", "--prefix", tmp_path)
    installed = {path.name: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert {"libcopy.so", "libcopy_onnxruntime.so"} <= installed.keys()
    for content in installed.values():
        assert bytes(project) not in content and bytes(PREFIX) not in content
    assert "Copy" in opwright("list", "--library", tmp_path / "lib/libcopy.so")


def test_address_sanitizer_finds_a_read_that_the_guards_miss(project):
    tests = ["-R", "native.cpu", "--output-on-failure"]
    run("ctest", "--test-dir", project / "build", *tests)
    sanitized = project / "sanitized"
    run(
        "cmake",
        "-S",
        project,
        "-B",
        sanitized,
        "-DOPWRIGHT_CUDA=OFF",
        "-DOPWRIGHT_SANITIZE=address",
    )
    run("cmake", "--build", sanitized, "--target", "copy_native")
    output = run("ctest", "--test-dir", sanitized, *tests, status=8)
    assert "heap-buffer-overflow" in output and "copy.cpp:8" in output
    assert "FAILED overread/shape1" in output and "0 passed, 3 failed" in output


@pytest.mark.skipif(not os.path.exists("/dev/nvidiactl"), reason="there is no GPU")
def test_a_gpus_bad_accesses(project, tmp_path):
    run("cmake", "-S", project, "-B", project / "gpu", "-DOPWRIGHT_SANITIZE=cuda")
    run("cmake", "--build", project / "gpu", "-j4", "--target", "copy_native")
    faults = ["none", "wild", "none"]
    output = run_cases(project, tmp_path, faults, status=1, build="gpu", device="cuda")
    assert "FAILED wild1" in output and output.endswith("2 passed, 1 failed\n")

    output = run("ctest", "--test-dir", project / "gpu", "-R", "native.cuda", "-V", status=8)
    assert "Invalid __global__ read" in output and "copy.cu:4" in output
    assert "FAILED overread/shape1" in output
