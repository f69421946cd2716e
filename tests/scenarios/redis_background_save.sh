#!/bin/sh
# Redis crashes during a background save. The child holds the only copy of the data.
#
# Kind: job
# Root: failed
# Standard: spared
# Thorough: spared
# Runs: accuracy
# Report: https://github.com/redis/redis/pull/11463
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  launch redis-server --save '' --crash-log-enabled no --rdbcompression no \
    --rdb-key-save-delay 100000 --pidfile redis.pid &
  await redis-cli ping
  redis-cli eval "for i = 1, $seconds * 10 do redis.call('set', i, string.rep('x', 8192)) end" 0
  redis-cli bgsave
  await sh -c 'find . -name "temp-*.rdb" -size +24k | grep .'
  subject saver - "$(pgrep -P "$(cat redis.pid)")"
  kill -SEGV "$(cat redis.pid)"
  must_fail $!
}

verify() {
  await_job
  redis-check-rdb dump.rdb | grep "$((seconds * 10)) keys read"
}

"${1:-play}"
