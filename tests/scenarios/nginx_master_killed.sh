#!/bin/sh
# The nginx master is killed, and its workers go on without it.
#
# Kind: leak
# Root: cancelled
# Standard: reaped
# Thorough: reaped
# Runs: everywhere
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"
# shellcheck source=tests/scenarios/support/programs.sh
. "$support/programs.sh"

play() {
  configure_nginx
  launch nginx -p "$PWD" -e error.log -c nginx.conf -g 'daemon off;' &
  await_nginx
  # shellcheck disable=SC2086  # One pid a word.
  subject worker leak $workers
  kill -KILL "$master"
  must_fail $!
}

"${1:-play}"
