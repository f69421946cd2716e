#!/bin/sh
# An agent is killed, and its tool server ignores the end of its stdin.
#
# Kind: leak
# Root: cancelled
# Standard: reaped
# Thorough: reaped
# Runs: accuracy
# Report: https://github.com/likec4/likec4/issues/3092
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  start_root --stdio pipes node "$support/stdio-server.js"
  await test -e ready
  subject server leak "$child"
  end_root KILL
}

"${1:-play}"
