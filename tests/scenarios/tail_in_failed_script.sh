#!/bin/sh
# A script shows a log with tail -f in the background, and fails before it stops it.
#
# Kind: leak
# Root: failed
# Standard: reaped
# Thorough: reaped
# Runs: everywhere
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  echo started > log
  mkfifo fail
  launch sh -c 'tail -f log & echo $! > tail.pid; read -r _ < fail; exit 1' > output &
  await grep started output
  await has_lines 1 tail.pid
  subject tail leak "$(cat tail.pid)"
  echo > fail
  must_fail $!
}

"${1:-play}"
