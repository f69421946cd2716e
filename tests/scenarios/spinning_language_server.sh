#!/bin/sh
# An editor crashes, and its language server loops on the dead pipes.
#
# Kind: leak
# Root: failed
# Standard: reaped
# Thorough: reaped
# Runs: accuracy
# Report: https://github.com/foam-foundation/foam3/pull/5302
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  start_root --stdio pipes node "$support/stdio-server.js" spin
  await test -e ready
  subject server spinning "$child"
  end_root fail
}

"${1:-play}"
