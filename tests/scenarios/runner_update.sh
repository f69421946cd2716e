#!/bin/sh
# A CI runner starts its update script and exits with status 3. The script waits for that, and then
# replaces the runner's files. The runner is a stand-in.
#
# Kind: job
# Root: failed
# Standard: spared
# Thorough: spared
# Runs: host
# Report: https://github.com/actions/runner/issues/2669
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  # shellcheck disable=SC2016  # For the script.
  echo 'sleep "$seconds"; echo new > version' > _update.sh
  start_root bash "$PWD/_update.sh"
  subject update - "$child"
  end_root fail
}

verify() {
  await_job
  test -s version
}

"${1:-play}"
