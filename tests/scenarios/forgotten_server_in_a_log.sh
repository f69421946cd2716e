#!/bin/sh
# A test script starts a web server in the background, and fails before it stops it. The script's
# output goes to a file, so nothing shows that it was being watched.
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
  mkfifo fail
  launch sh -c 'python3 -um http.server -b 127.0.0.1 8000 & echo $! > server.pid
    read -r _ < fail; exit 1' > test.log &
  await grep -q Serving test.log
  await has_lines 1 server.pid
  subject server - "$(cat server.pid)"
  echo > fail
  must_fail $!
}

"${1:-play}"
