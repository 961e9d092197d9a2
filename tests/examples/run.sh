#!/usr/bin/env bash
# Builds the examples against an installed opwright, and tests them in every runtime. Takes a
# finished build folder, and an environment that has PyTorch and ONNX Runtime.
set -euo pipefail
cd "$(dirname "$0")/../.."
build=$(realpath "$1")
prefix=$build/installed
environment=$(realpath "$2")
export PATH=$prefix/bin:$environment/bin:$PATH PYTHONPATH=$build/python:$PWD/tests/python
export GLOO_SOCKET_IFNAME=lo OPWRIGHT_EXAMPLES=$build/examples
OPWRIGHT_ONNXRUNTIME=$(python -c 'import onnxruntime; print(onnxruntime.__path__[0])')
export OPWRIGHT_ONNXRUNTIME

cmake --install "$build" --prefix "$prefix" >/dev/null
cmake -S examples -B "$OPWRIGHT_EXAMPLES" -G Ninja -Dopwright_ROOT="$prefix" \
  -DCMAKE_CXX_FLAGS='-Wall -Wextra -Werror'
cmake --build "$OPWRIGHT_EXAMPLES" -j "$(nproc)"
ctest --test-dir "$OPWRIGHT_EXAMPLES" -j "$(nproc)" --output-on-failure
python -m pytest tests/examples
