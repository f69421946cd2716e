#!/bin/sh
# A script starts a detached tmux session, and then fails.
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  launch sh -c 'tmux -S tmux.sock -f /dev/null new -dP -F "#{pid} #{pane_pid}" sleep 900 > pids
    exit 1' &
  must_fail $!
  read -r server pane < pids
  expect spared handed-off server "$server"
  expect spared - pane "$pane"
}

verify() { tmux -S tmux.sock has-session; }

"${1:-play}"
