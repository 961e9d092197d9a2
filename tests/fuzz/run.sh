#!/usr/bin/env bash
# run.sh BUILD SECONDS [TARGET...] fuzzes each target for that long; 0 seconds only replays its
# seeds. What the fuzzers learn, and any input that breaks one, is kept in BUILD/fuzz/.
set -euo pipefail
build=$(realpath "$1") seconds=$2
shift 2
cd "$(dirname "$0")"
(($#)) || set -- $(basename -s .cpp ./*.cpp)
limit=-max_total_time=$seconds
((seconds)) || limit=-runs=0

for target; do
  corpus=$build/fuzz/$target
  ((seconds)) || corpus+=_seeds
  mkdir -p "$corpus"
  case $target in
    spec) cp --backup=numbered ../spec/data/*.y*ml ../../{operators,examples}/*/spec.yaml "$corpus" ;;
    golden_file) cp ../spec/data/*_golden.json "$corpus" ;;
  esac
  echo "Fuzzing $target"
  "$build/bin/fuzz_$target" "$corpus" "seeds/$target" "$limit" -dict=words.dict -max_len=3000 \
    -timeout=20 -malloc_limit_mb=200 -artifact_prefix="$corpus-" -verbosity=0 -print_funcs=0 \
    -print_final_stats=1 2>&1 | grep -v -e "# Uses" -e "^######" -e "^INFO"
done
