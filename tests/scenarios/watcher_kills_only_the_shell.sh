#!/bin/sh
# A watcher restarts its command by killing the shell around it, and the old server keeps the port.
#
# Kind: leak
# Root: cancelled
# Standard: reaped
# Thorough: reaped
# Runs: host
# Report: https://github.com/remy/nodemon/issues/1025
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  # shellcheck disable=SC2016  # For the inner shell.
  start_root sh -c 'python3 -S "$support/web.py" 8000; :'
  await answers
  subject server leak "$(pgrep -P "$child")"
  kill "$child"
}

"${1:-play}"
