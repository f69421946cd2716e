#!/bin/sh
# Somebody kills a stuck scheduler, whose rsync is copying. Under thorough, cancelled means stop.
#
# Kind: job
# Root: cancelled
# Standard: spared
# Thorough: reaped
# Runs: host
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  make_data 256
  mkdir copy
  start_root rsync --bwlimit 256 data copy/
  await sh -c 'find copy -type f | grep .'
  subject rsync - "$child"
  end_root KILL
}

verify() {
  await_job
  cmp data copy/data
}

"${1:-play}"
