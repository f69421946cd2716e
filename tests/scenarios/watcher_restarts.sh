#!/bin/sh
# A watcher restarts three times. Each time its runner exits 0 on SIGTERM, and the old server stays
# on dead pipes.
#
# Kind: leak
# Root: cancelled
# Standard: spared
# Thorough: reaped
# Runs: host
# Report: https://github.com/remy/nodemon/issues/1696
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  for port in 8001 8002 8003; do
    start_root --polite --stdio pipes python3 -S "$support/web.py" $port
    await listens $port
    subject server - "$child"
    end_root TERM
  done
}

"${1:-play}"
