#!/bin/sh
# A backup program crashes while restic, its child, is half way through a snapshot.
#
# Kind: job
# Root: failed
# Standard: spared
# Thorough: spared
# Runs: accuracy
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

export RESTIC_REPOSITORY=repository RESTIC_PASSWORD=scenario

play() {
  make_data 100
  restic -q init
  start_root restic backup --limit-upload 100 data
  await sh -c 'find repository/data -type f | grep .'
  subject restic - "$child"
  end_root fail
}

verify() {
  await_job
  restic -q dump latest /data | cmp - data
}

"${1:-play}"
