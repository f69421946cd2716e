#!/bin/sh
# An agent finishes its task and exits 0. Its tool server, below a wrapper, ignores the end of its
# stdin.
#
# Kind: leak
# Root: succeeded
# Standard: spared
# Thorough: reaped
# Runs: accuracy
# Report: https://github.com/wirux/mcp-markdown-vault/issues/45
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  # shellcheck disable=SC2016  # For the inner shell.
  start_root --stdio pipes sh -c 'node "$support/stdio-server.js"; :'
  await test -e ready
  subject server - "$child" "$(pgrep -P "$child")"
  end_root succeed
}

"${1:-play}"
