#!/usr/bin/env bash
# Runs the unit tests, then the end-to-end tests, and closes with one total for both.
# Usage: with-unit-tests.sh UNIT_TESTS [END_TO_END_COMMAND...]
# UNIT_FILTER picks among the unit tests.
set -uo pipefail

log=$(mktemp)
trap 'rm -f "$log"' EXIT
passed=0 failed=0

# Usage: add STATUS PASSED FAILED. A run that broke down counts as one failure.
add() {
  ((passed += $2, failed += $3 ? $3 : $1 != 0))
}

number() { sed -n "s/$1/\\1/p" "$log" | tail -n 1 | grep . || echo 0; }

"$1" --gtest_brief=1 --gtest_filter="${UNIT_FILTER:-*}" | tee "$log"
status=$?
ran=$(number '^\[=*\] \([0-9]*\) tests\? from .* ran\..*')
good=$(number '^\[  PASSED  \] \([0-9]*\) .*')
add $status "$good" $((ran - good))

if (($# > 1)); then
  "${@:2}" | tee "$log" | grep --line-buffered -vE '^[0-9]+ passed, [0-9]+ failed$'
  add "${PIPESTATUS[0]}" "$(number '^\([0-9]*\) passed, .*')" "$(number '^[0-9]* passed, \([0-9]*\) .*')"
fi

echo "$passed passed, $failed failed"
((failed == 0))
