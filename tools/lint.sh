#!/usr/bin/env bash
# Checks formatting, and lints the host code, the Python and the workflows. Takes a configured build
# folder.
set -euo pipefail
cd "$(dirname "$0")/.."

files() { git ls-files --cached --others --exclude-standard "$@" ':!tests/released/*/*'; }

files '*.c' '*.h' '*.cpp' '*.hpp' '*.cu' '*.cuh' | xargs clang-format --dry-run --Werror
.deps/venv/bin/ruff format --check --quiet .
.deps/venv/bin/ruff check --quiet .
PATH=$PWD/.deps/actionlint/bin:$PATH actionlint .github/workflows/*.yml
files '*.py' ':!tests' | xargs .deps/venv/bin/mypy --strict
run-clang-tidy -p "$1" -quiet -j "$(nproc)" -extra-arg=-Wno-unknown-warning-option \
  "^$PWD/(src|tests|examples)/.*\.cpp$" >"$1/clang-tidy.log" 2>&1 || {
  grep -A3 -E '(warning|error): ' "$1/clang-tidy.log"
  exit 1
}
