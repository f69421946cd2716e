#!/bin/sh
# gunicorn's master is killed, and its idle workers keep the port.
#
# Kind: leak
# Root: cancelled
# Standard: reaped
# Thorough: reaped
# Runs: host
# Report: https://github.com/frappe/frappe/pull/35798
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"
# shellcheck source=tests/scenarios/support/programs.sh
. "$support/programs.sh"

play() {
  start_gunicorn
  # shellcheck disable=SC2046  # One pid a word.
  subject worker - $(pgrep -P "$master")
  kill -KILL "$master"
  must_fail $!
}

"${1:-play}"
