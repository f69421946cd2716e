#!/bin/sh
# An agent's shell starts a busy loop to test something under load, and ends.
#
# Kind: leak
# Root: succeeded
# Standard: spared
# Thorough: spared
# Runs: accuracy
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  # shellcheck disable=SC2016  # For the inner shell.
  captured bash -c 'nice sh -c "while :; do :; done" > /dev/null 2>&1 & echo $! > job'
  subject loop - "$(cat job)"
}

"${1:-play}"
