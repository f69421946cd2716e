#!/bin/sh
# A test script starts a web server in the background, and fails before it stops it.
#
# Kind: leak
# Root: failed
# Standard: reaped
# Thorough: reaped
# Runs: everywhere
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  mkfifo fail output
  cat output > test.log &
  launch sh -c 'python3 -um http.server -b 127.0.0.1 8000 & echo $! > server.pid
    read -r _ < fail; exit 1' > output &
  await grep -q Serving test.log
  await has_lines 1 server.pid
  subject server forgotten-server "$(cat server.pid)"
  echo > fail
  must_fail $!
}

"${1:-play}"
