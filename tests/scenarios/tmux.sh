#!/bin/sh
# A script starts a detached tmux session, and then fails.
#
# Kind: service
# Root: failed
# Standard: spared
# Thorough: spared
# Runs: everywhere
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  launch sh -c 'tmux -S tmux.sock -f /dev/null new -dP -F "#{pid} #{pane_pid}" sleep 900 > pids
    exit 1' &
  must_fail $!
  read -r server pane < pids
  subject server handed-off "$server"
  subject pane - "$pane"
}

verify() { tmux -S tmux.sock has-session; }

"${1:-play}"
