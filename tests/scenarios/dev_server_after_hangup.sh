#!/bin/sh
# A terminal is closed. The watcher in it dies, and the watcher's detached server stays.
#
# Kind: leak
# Root: hung-up
# Standard: spared
# Thorough: reaped
# Runs: host
# Report: https://github.com/standard-things/esm/issues/676
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  tmux -S tmux.sock -f /dev/null new -d \
    "${SCENARIO_WRAPPER-} python3 -S $support/root.py --detached python3 -S $support/web.py 8000"
  await_root
  await listens 8000
  subject server - "$child"
  tmux -S tmux.sock kill-server
  await has_ended "$root"
}

"${1:-play}"
