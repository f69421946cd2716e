#!/bin/sh
# A script leaves tail copying a log to an archive, and then fails.
#
# Kind: service
# Root: failed
# Standard: spared
# Thorough: spared
# Runs: everywhere
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  : > log
  launch sh -c 'tail -f log >> archive & echo $! > tail.pid; exit 1' &
  must_fail $!
  subject tail background-job "$(cat tail.pid)"
}

verify() {
  echo later >> log
  await grep later archive
}

"${1:-play}"
