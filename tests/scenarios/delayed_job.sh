#!/bin/sh
# A script leaves a job that sleeps first and works later, and then fails.
#
# Kind: job
# Root: failed
# Standard: spared
# Thorough: spared
# Runs: everywhere
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  # shellcheck disable=SC2016  # For the inner shell.
  launch sh -c '(sleep "$seconds"; echo ran > result) & echo $! > job.pid; exit 1' &
  must_fail $!
  subject job - "$(cat job.pid)"
}

verify() {
  await_job
  test -s result
}

"${1:-play}"
