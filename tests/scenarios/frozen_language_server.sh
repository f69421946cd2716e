#!/bin/sh
# An editor crashes, and its language server burns a CPU without touching its dead pipes. That looks
# exactly like a computation.
#
# Kind: leak
# Root: failed
# Standard: spared
# Thorough: reaped
# Runs: accuracy
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  start_root --stdio pipes node "$support/stdio-server.js" freeze
  await test -e ready
  subject server - "$child"
  end_root fail
}

"${1:-play}"
