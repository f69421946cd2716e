#!/bin/sh
# A test script starts a server with its output in a log, and fails. It looks just like a
# deployment.
#
# Kind: leak
# Root: failed
# Standard: spared
# Thorough: spared
# Runs: accuracy
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  # shellcheck disable=SC2016  # For the inner shell.
  launch sh -c 'python3 -S "$support/web.py" 8000 > web.log 2>&1 & echo $! > server.pid; exit 1' &
  must_fail $!
  await listens 8000
  subject server - "$(cat server.pid)"
}

"${1:-play}"
