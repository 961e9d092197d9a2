"""What a wheel holds besides the functions. wheel.sh runs this against an installed one."""

import ctypes
import importlib.metadata
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import onnxruntime
import opwright

PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(user CXX)
find_package(opwright REQUIRED)
add_executable(user main.cpp)
target_link_libraries(user opwright::opwright)
"""

PROGRAM = """
#include <iostream>
#include <opwright/opwright.hpp>
int main() {
  const float x[] = {1, 3};
  std::cout << opwright::group_norm({x, {1, 1, 2}}, 1, {.epsilon = 0}).as<float>()[0];
}
"""
USE_OF_SNAKE = """
import subprocess, sys, snake
test = [sys.executable, "-m", "opwright", "test", sys.argv[1], "--device=cpu"]
subprocess.run([*test, "--library", snake.library()], check=True)
subprocess.run([*test, "--host=onnxruntime", "--library", snake.onnxruntime_library()], check=True)
"""


def test_it_is_the_installed_package():
    assert opwright.__file__.startswith(sys.prefix)
    assert opwright.__version__ == importlib.metadata.version("opwright")


def test_it_has_the_licences_of_what_is_linked_in():
    notices = Path(opwright.cmake_prefix(), "share/doc/opwright/THIRD_PARTY_NOTICES").read_text()
    assert "= nanobind =" in notices and "= yaml-cpp-static =" in notices


def test_it_offers_its_backends_to_torch_compile():
    backends = importlib.metadata.entry_points(group="torch_dynamo_backends")
    assert backends.names == {"opwright", "opwright_inductor"}
    for backend in backends:
        assert (
            Path(opwright.__file__)
            .parents[1]
            .joinpath(*backend.module.split("."))
            .with_suffix(".py")
            .exists()
        )


def test_its_plugin_libraries_load():
    onnxruntime.SessionOptions().register_custom_ops_library(opwright.onnxruntime_library())
    for folder in Path(opwright.cmake_prefix()).glob("lib/tensorrt-*"):
        major = int(folder.name.removeprefix("tensorrt-"))
        assert ctypes.CDLL(opwright.tensorrt_library(major)).setLoggerFinder


def test_a_cmake_project_builds_against_it(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    (tmp_path / "main.cpp").write_text(PROGRAM)
    prefix = f"-DCMAKE_PREFIX_PATH={opwright.cmake_prefix()}"
    subprocess.run(["cmake", "-GNinja", "-Bbuild", prefix], cwd=tmp_path, check=True)
    subprocess.run(["cmake", "--build", "build"], cwd=tmp_path, check=True)
    assert subprocess.check_output(tmp_path / "build" / "user") == b"-1"


def test_a_generated_project_builds_against_it(tmp_path):
    def run(*command):
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        return result.stdout + result.stderr

    (tmp_path / "copy.yaml").write_text("{name: Copy, inputs: {x: {}}, outputs: {y: {like: x}}}")
    run(sys.executable, "-m", "opwright", "generate", "copy.yaml")
    output = run("cmake", "-GNinja", "-Scopy", "-Bbuild") + run("cmake", "--build", "build")
    assert (tmp_path / "build/libcopy_onnxruntime.so").exists(), output
    assert "copy_op::cpu is not implemented" in run(
        "ctest", "--test-dir", "build", "-V", "-R", "onnx"
    )


def test_a_generated_wheel_runs_once_its_project_is_gone(tmp_path):
    example = Path(__file__).parents[2] / "examples/snake"
    project = shutil.copytree(
        example, tmp_path / "project", ignore=shutil.ignore_patterns("CMake*")
    )
    # The wheel's build must find opwright as a user's does, by its command.
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "HOME": str(tmp_path / "home")}
    subprocess.run(
        ["opwright", "generate", "spec.yaml", "-o", "."], cwd=project, env=environment, check=True
    )
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    environment = os.environ | {"PATH": path}
    subprocess.run([*pip, "wheel", "--no-deps", project], cwd=tmp_path, env=environment, check=True)
    shutil.rmtree(project)

    (wheel,) = tmp_path.glob("snake-*-py3-none-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        for content in map(archive.read, archive.namelist()):
            assert bytes(tmp_path) not in content and sys.prefix.encode() not in content
    subprocess.run([*pip, "install", "--no-index", wheel], check=True)
    subprocess.run(
        [sys.executable, "-c", USE_OF_SNAKE, example / "spec.yaml"],
        cwd=tmp_path,
        env=environment,
        check=True,
    )
