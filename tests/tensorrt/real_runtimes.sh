#!/usr/bin/env bash
# Tests a build folder's plugins in NVIDIA's lean runtimes, of about 45 MB each.
set -euo pipefail
cd "$(dirname "$0")/../.."

for version in 10.16.1.11 11.4.0.106; do
  if [[ ! -d $1/lib/tensorrt-${version%%.*} ]]; then
    echo "Skipped: TensorRT ${version%%.*} was left out. To add it, set TensorRT_ROOT to its folder."
    continue
  fi
  packages=.deps/tensorrt-$version
  if [[ ! -e $packages/ready ]]; then
    .deps/venv/bin/pip install --quiet --disable-pip-version-check --no-deps --upgrade \
      --target "$packages" tensorrt-lean-cu13-{libs,bindings}=="$version"
    touch "$packages/ready"
  fi
  echo "TensorRT $version"
  for test in registry_test.py replacement_test.py nvidia_plugin_test.py; do
    PYTHONPATH=$packages .deps/venv/bin/python "tests/tensorrt/$test" "$1"
  done
done
