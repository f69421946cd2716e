#!/bin/sh
# A script starts chromedriver with nohup for later test runs, and then fails.
#
# Kind: service
# Root: failed
# Standard: spared
# Thorough: spared
# Runs: accuracy
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  launch sh -c 'nohup chromedriver --port=9515 & echo $! > driver.pid; exit 1' &
  must_fail $!
  await listens 9515
  subject driver - "$(cat driver.pid)"
}

verify() { answers 9515 status; }

"${1:-play}"
