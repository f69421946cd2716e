#!/bin/sh
# gunicorn is upgraded in place, and the old master is then killed.
#
# Kind: service
# Root: cancelled
# Standard: spared
# Thorough: spared
# Runs: host
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"
# shellcheck source=tests/scenarios/support/programs.sh
. "$support/programs.sh"

play() {
  start_gunicorn
  kill -USR2 "$master"
  await has_lines 1 gunicorn.pid.2
  new=$(cat gunicorn.pid.2)
  await has_children 2 "$new"
  subject master rule "$new"
  kill -KILL "$master"
  must_fail $!
}

verify() { answers 8000; }

"${1:-play}"
