#!/bin/sh
# An editor quits with status 0, and its language server stays on dead pipes.
#
# Kind: leak
# Root: succeeded
# Standard: spared
# Thorough: reaped
# Runs: accuracy
# Report: https://github.com/ebkalderon/tower-lsp/issues/328
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  start_root --stdio pipes pylsp --tcp --port 2087
  await listens 2087
  subject server - "$child"
  end_root succeed
}

"${1:-play}"
