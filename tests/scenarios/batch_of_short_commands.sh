#!/bin/sh
# A program crashes while its shell loop compresses one file after another. No file stays open.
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
  head -c 20000 /dev/urandom > page
  # shellcheck disable=SC2016  # For the inner shell.
  start_root sh -c 'for i in $(seq $((seconds * 4))); do
    gzip < page > "page$i.gz"; sleep 0.25; done'
  await test -e page2.gz
  subject loop - "$child"
  end_root fail
}

verify() {
  await_job
  gzip -dc "page$((seconds * 4)).gz" | cmp - page
}

"${1:-play}"
