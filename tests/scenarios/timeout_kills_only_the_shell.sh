#!/bin/sh
# A time limit kills a shell, and not its curl, which waits for a server that will never answer.
#
# Kind: leak
# Root: cancelled
# Standard: reaped
# Thorough: reaped
# Runs: host
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  socat -u TCP-LISTEN:8000 CREATE:request > server.log 2>&1 &
  await listens 8000
  start_root --stdio pipes sh -c 'curl -s http://127.0.0.1:8000/; :'
  await test -s request
  subject curl leak "$(pgrep -P "$child")"
  kill -KILL "$child"
}

"${1:-play}"
