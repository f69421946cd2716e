#!/bin/sh
# A CI step passes and leaves a background server, which holds the step's output open.
#
# Kind: leak
# Root: succeeded
# Standard: spared
# Thorough: reaped
# Runs: host
# Report: https://github.com/jenkins-infra/jenkins.io/pull/3392
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  mkfifo pass
  # shellcheck disable=SC2016  # For the inner shell.
  launch sh -c 'python3 -S "$support/web.py" 8000 & echo $$ $! > started; read -r _ < pass' | cat &
  await_root
  await answers
  subject server - "$child"
  echo > pass
  await has_ended "$root"
}

"${1:-play}"
