#!/bin/sh
# A script starts nginx as a daemon, and a later step fails.
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  configure_nginx
  mkfifo fail
  launch sh -c "nginx -p '$PWD' -e error.log -c nginx.conf; read -r _ < fail; exit 1" &
  await_nginx
  expect spared handed-off master "$master"
  # shellcheck disable=SC2086  # One pid a word.
  expect spared - worker $workers
  echo > fail
  must_fail $!
}

"${1:-play}"
