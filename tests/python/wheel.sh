#!/usr/bin/env bash
# Tests a wheel of the stable ABI under two Pythons, each time alone in a new environment and from
# outside the checkout. Given none, it builds one from the last commit as `pip install git+URL` does,
# and another with the python3 on PATH, which may be too old for the first.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
tools=$root/.deps/wheel-tools/bin
wheel=${1:+$(realpath "$1")}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
git -C "$root" archive HEAD examples/snake operators tests/python | tar x

use_python() {
  rm -rf venv
  "$1" -m venv venv
}
pip() { venv/bin/pip --quiet --disable-pip-version-check "$@"; }

# With the default preset's GPU, compiler and relative paths, so that ccache has its objects.
build_into() {
  TMPDIR=$scratch CCACHE_BASEDIR=$scratch CXX=${CXX:-c++} SKBUILD_BUILD_DIR=build \
    CMAKE_ARGS='-DOPWRIGHT_LOCAL_GPU_ONLY=ON -DOPWRIGHT_FETCH_FOLDER=.deps/prefix' \
    pip wheel --wheel-dir "$1" "git+file://$root"
}

test_installed() {
  pip install "$1" numpy pytest
  venv/bin/opwright test operators/*/cases/*.json
  venv/bin/python -m pytest -q tests/python/functions_test.py "${@:2}"
}

if [[ -z $wheel ]]; then
  use_python python3
  build_into own
  test_installed own/*.whl
  use_python "$tools/python"
  build_into stable
  PATH=$tools:$PATH auditwheel repair --wheel-dir repaired stable/*.whl
  wheel=$(echo repaired/*.whl)
fi

du -h "$wheel"
# Given the whole wheel, it would take the linker script libopwright.so for a module.
"$tools/python" -m zipfile --extract "$wheel" unpacked
"$tools/abi3audit" --strict --assume-minimum-abi3 3.12 unpacked/opwright/*.abi3.so
use_python "$tools/python"
pip install onnxruntime
OPWRIGHT_WHEEL=$wheel test_installed "$wheel" tests/python/{wheel_contents,installed}.py
use_python "$root/.deps/newer-python/bin/python"
test_installed "$wheel"
