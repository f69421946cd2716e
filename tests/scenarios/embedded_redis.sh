#!/bin/sh
# A test JVM is stopped from the IDE, and its embedded Redis keeps the port.
#
# Kind: leak
# Root: cancelled
# Standard: spared
# Thorough: reaped
# Runs: accuracy
# Report: https://github.com/kstyrc/embedded-redis/issues/74
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  launch java -XX:TieredStopAtLevel=1 "$support/EmbeddedRedis.java" &
  await redis-cli -p 6390 ping
  subject redis - "$(pgrep -x redis-server)"
  kill -KILL "$(pgrep -x java)"
  must_fail $!
}

"${1:-play}"
