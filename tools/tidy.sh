#!/usr/bin/env bash
# Runs clang-tidy on C++ sources. Usage: tools/tidy.sh FILE... -- COMPILER-FLAG...
#
# Nearly all of clang-tidy's time goes to the standard headers, so the files are checked together, as
# a few translation units. A file whose private names clash with an earlier one's waits for the next.
# The compiler finds the clashes, in a fraction of the time that clang-tidy would take.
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
    ((${#files[@]} > 1)) || break
    output=$(clang++ -fsyntax-only -w -ferror-limit=0 "${flags[@]}" "$unit" 2>&1) && break
    clashes=$(grep -F ' error: ' <<< "$output" || true)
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
  if ! output=$(clang-tidy --quiet "$unit" -- "${flags[@]}" 2>&1); then
    grep -v ' generated\.$' <<< "$output" >&2
    status=1
  fi
  files=("${later[@]}")
done
exit $status
