#!/bin/sh
# A test script starts Redis as a daemon, and fails before it stops it. It looks just like a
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
  launch sh -c 'redis-server --daemonize yes --pidfile redis.pid; exit 1' &
  must_fail $!
  await has_lines 1 redis.pid
  subject redis - "$(cat redis.pid)"
}

"${1:-play}"
