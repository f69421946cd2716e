#!/bin/sh
# A program crashes while a pipeline that it started writes an archive.
#
# Kind: job
# Root: failed
# Standard: spared
# Thorough: spared
# Runs: host
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  make_data 512
  start_root sh -c 'tar -c data | pv -qL 512K | gzip -1 > data.tar.gz'
  await test -s data.tar.gz
  subject pipeline - "$child"
  end_root fail
}

verify() {
  await_job
  tar -xzOf data.tar.gz | cmp - data
}

"${1:-play}"
