#!/bin/sh
# A launcher crashes while its worker computes. The worker writes nothing until its checkpoint.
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
  start_root python3 -S "$support/compute.py" "$seconds"
  await test -e computing
  subject worker - "$child"
  end_root fail
}

verify() {
  await_job
  test -s result
}

"${1:-play}"
