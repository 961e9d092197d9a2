#!/usr/bin/env bash
# Builds a wheel from the last commit as `pip install git+file://...` does, installs it alone in a
# new environment, and uses it from outside the checkout. Given a wheel, it tests that one instead.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
wheel=${1:+$(realpath "$1")}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
git -C "$root" archive HEAD examples/snake operators tests/python | tar x

python3 -m venv venv
pip() { venv/bin/pip --quiet --disable-pip-version-check "$@"; }
if [[ -z $wheel ]]; then
  # With the default preset's GPU, compiler and relative paths, so that ccache has its objects.
  TMPDIR=$scratch CCACHE_BASEDIR=$scratch CXX=${CXX:-c++} SKBUILD_BUILD_DIR=build \
    CMAKE_ARGS='-DOPWRIGHT_LOCAL_GPU_ONLY=ON -DOPWRIGHT_FETCH_FOLDER=.deps/prefix' \
    pip wheel "git+file://$root"
  wheel=$(echo opwright-*.whl)
fi
du -h "$wheel"
pip install "$wheel" numpy onnxruntime pytest

venv/bin/opwright test operators/*/cases/*.json
venv/bin/python -m pytest -q tests/python/{functions_test.py,installed.py}
