#!/bin/sh
# A script starts nginx as a daemon, and a later step fails.
#
# Kind: service
# Root: failed
# Standard: spared
# Thorough: spared
# Runs: everywhere
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"
# shellcheck source=tests/scenarios/support/programs.sh
. "$support/programs.sh"

play() {
  configure_nginx
  mkfifo fail
  launch sh -c "nginx -p '$PWD' -e error.log -c nginx.conf; read -r _ < fail; exit 1" &
  await_nginx
  subject master handed-off "$master"
  # shellcheck disable=SC2086  # One pid a word.
  subject worker - $workers
  echo > fail
  must_fail $!
}

"${1:-play}"
