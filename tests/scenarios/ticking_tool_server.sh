#!/bin/sh
# An agent crashes, and a timer keeps its tool server alive.
#
# Kind: leak
# Root: failed
# Standard: reaped
# Thorough: reaped
# Runs: accuracy
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  start_root --stdio pipes node "$support/stdio-server.js"
  await test -e ready
  subject server - "$child"
  end_root fail
}

"${1:-play}"
