#!/bin/sh
# A script deploys a server with its output in a log. A later step fails, and no client comes for a
# long time.
#
# Kind: service
# Root: failed
# Standard: spared
# Thorough: spared
# Runs: host
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  mkfifo fail
  # shellcheck disable=SC2016  # For the inner shell.
  launch sh -c 'python3 -S "$support/web.py" 8000 > web.log 2>&1 & echo $! > server.pid
    read -r _ < fail; exit 1' &
  await listens 8000
  subject server background-job "$(cat server.pid)"
  echo > fail
  must_fail $!
}

verify() { answers 8000; }

"${1:-play}"
