#!/usr/bin/env bash
# Installs what the build needs on Debian or Ubuntu: system packages if any are missing, and the
# C++ libraries into .deps/. With --lint, also the formatters and linters; with --ci, ccache;
# with --clang, that compiler and its sanitizers.
set -euo pipefail
cd "$(dirname "$0")/.."

system_packages=(ca-certificates g++ cmake ninja-build python3 python3-dev python3-venv
  libgtest-dev libgmock-dev librapidcheck-dev)
python_packages=('py-rattler>=0.30,<1' 'nanobind>=3,<4' numpy jsonschema onnx onnxruntime
  pytest pyyaml)
if [[ ${1:-} == --lint ]]; then
  system_packages+=(clang-format clang-tidy git)
  python_packages+=(ruff mypy)
elif [[ ${1:-} == --ci ]]; then
  system_packages+=(ccache)
elif [[ ${1:-} == --clang ]]; then
  system_packages+=(clang libclang-rt-dev llvm)
fi

missing=()
for package in "${system_packages[@]}"; do
  [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
    missing+=("$package")
done
if ((${#missing[@]})); then
  as_root=()
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
fi

[[ -x .deps/venv/bin/pip ]] || python3 -m venv .deps/venv
.deps/venv/bin/pip install --quiet --disable-pip-version-check "${python_packages[@]}"
.deps/venv/bin/python tools/fetch_libraries.py .deps/prefix
