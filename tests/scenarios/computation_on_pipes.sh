#!/bin/sh
# A launcher crashes while its worker, on pipes, computes a result for a file. `thorough` takes
# that for spinning.
#
# Kind: job
# Root: failed
# Standard: spared
# Thorough: reaped
# Runs: accuracy
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  start_root --stdio pipes python3 -S "$support/compute.py" "$seconds"
  await test -e computing
  subject worker - "$child"
  end_root fail
}

verify() {
  await_job
  test -s result
}

"${1:-play}"
