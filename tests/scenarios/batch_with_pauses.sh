#!/bin/sh
# A program crashes while its shell loop sleeps between two steps. The loop holds nothing.
#
# Kind: job
# Root: failed
# Standard: spared
# Thorough: spared
# Runs: accuracy
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  # shellcheck disable=SC2016  # For the inner shell.
  start_root sh -c 'for i in 1 2 3; do date > "step$i"; sleep $((seconds / 3)); done'
  await test -s step1
  subject loop - "$child"
  end_root fail
}

verify() {
  await_job
  test -s step3
}

"${1:-play}"
