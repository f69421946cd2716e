#!/bin/sh
# A program crashes while its child is queued for a lock that another job holds.
#
# Kind: job
# Root: failed
# Standard: spared
# Thorough: spared
# Runs: host
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  # shellcheck disable=SC2016  # For the inner shell.
  flock lock sh -c ': > held; sleep "$0"' "$seconds" &
  await test -e held
  start_root --stdio pipes flock lock touch migrated
  await grep -q -- '->' /proc/locks
  subject flock - "$child"
  end_root fail
}

verify() {
  await_job
  test -e migrated
}

"${1:-play}"
