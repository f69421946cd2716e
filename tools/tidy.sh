#!/usr/bin/env bash
# Runs clang-tidy on C++ sources. Usage: tools/tidy.sh FILE... -- COMPILER-FLAG...
#
# Nearly all of clang-tidy's time goes to the standard headers, so the files are checked together, as
# a few translation units. A file whose private names clash with an earlier one's waits for the next.
set -euo pipefail

files=()
while [[ $1 != -- ]]; do
  files+=("$1")
  shift
done
flags=("${@:2}" -I.)

mkdir -p build
unit=$(mktemp build/tidy-XXXXXX.cpp)
trap 'rm -f "$unit"' EXIT

status=0
while ((${#files[@]})); do
  later=()
  while true; do
    printf '#include "%s"  // NOLINT(bugprone-suspicious-include)\n' "${files[@]}" > "$unit"
    output=$(clang-tidy --quiet "$unit" -- "${flags[@]}" -ferror-limit=0 2>&1) && break
    clashes=$(grep -F '[clang-diagnostic-error]' <<< "$output" || true)
    if [[ -z $clashes || ${#files[@]} == 1 ]]; then
      grep -v ' generated\.$' <<< "$output" >&2
      status=1
      break
    fi
    kept=("${files[0]}")
    for file in "${files[@]:1}"; do
      if [[ $clashes == *"/$file:"* ]]; then later+=("$file"); else kept+=("$file"); fi
    done
    if ((${#kept[@]} == ${#files[@]})); then
      later+=("${kept[@]:${#kept[@]}/2}")
      kept=("${kept[@]:0:${#kept[@]}/2}")
    fi
    files=("${kept[@]}")
  done
  files=("${later[@]}")
done
exit $status
