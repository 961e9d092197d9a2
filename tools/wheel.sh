#!/usr/bin/env bash
# Builds the wheel of a release into dist/. `make wheel` installs its tools first.
set -euo pipefail
cd "$(dirname "$0")/.."
tools=$PWD/.deps/wheel-tools
compiler=$PWD/.deps/wheel-compiler/bin/$(uname -m)-conda-linux-gnu

# This compiler links against glibc 2.28. Systems of that age have no C++20 library, so each file
# takes what it needs of one, and hides it. The unwinder must stay shared, for PyTorch's sake.
export CC=$compiler-gcc CXX=$compiler-g++ CUDAHOSTCXX=$compiler-g++ LDFLAGS=-static-libstdc++
export CUDAFLAGS=--compress-mode=size
export SKBUILD_BUILD_DIR=build-wheel CMAKE_ARGS=-DOPWRIGHT_COMPLETE=ON

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$tools/bin/python" -m pip wheel --disable-pip-version-check --no-deps --wheel-dir "$scratch" .
PATH=$tools/bin:$PATH auditwheel repair --plat "manylinux_2_28_$(uname -m)" --only-plat \
  --wheel-dir dist "$scratch"/*.whl
