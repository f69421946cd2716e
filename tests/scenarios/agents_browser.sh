#!/bin/sh
# An agent's shell starts a headless browser in the background, to drive it later, and ends.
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
  captured bash -c 'chromium --headless --no-sandbox --remote-debugging-port=9222 \
    --user-data-dir=profile > /dev/null 2>&1 & echo $! > job'
  await listens 9222
  subject browser - "$(cat job)"
}

"${1:-play}"
