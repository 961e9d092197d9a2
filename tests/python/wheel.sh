#!/usr/bin/env bash
# Builds a wheel from the last commit as `pip install git+file://...` does, installs it alone in a
# new environment, and uses it from outside the checkout. To keep that quick, it leaves out CUDA
# and optimisation. Given a wheel, it tests that one instead.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
wheel=${1:+$(realpath "$1")}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

python3 -m venv venv
pip() { venv/bin/pip --quiet --disable-pip-version-check "$@"; }
if [[ -z $wheel ]]; then
  CMAKE_ARGS=-DOPWRIGHT_CUDA=OFF SKBUILD_CMAKE_BUILD_TYPE=None pip wheel "git+file://$root"
  wheel=$(echo opwright-*.whl)
fi
pip install "$wheel" numpy onnxruntime pytest

venv/bin/opwright test "$root"/src/ops/*/cases/*.json | tail -n 1
cp "$root"/tests/python/{conftest.py,functions_test.py,installed.py} .
venv/bin/python -m pytest -q functions_test.py installed.py
