#!/bin/sh
# A program mounts a FUSE file system through a child on pipes, and then crashes.
#
# Kind: service
# Root: failed
# Standard: spared
# Thorough: spared
# Runs: host
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  mkdir source mount
  echo hello > source/file
  start_root --stdio pipes bindfs -f source mount
  await test -e mount/file
  subject bindfs mount "$child"
  end_root fail
}

verify() { grep hello mount/file; }

"${1:-play}"
