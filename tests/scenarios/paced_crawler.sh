#!/bin/sh
# A scheduler crashes while its curl fetches a page every three seconds into one file.
#
# Kind: job
# Root: failed
# Standard: spared
# Thorough: spared
# Runs: accuracy
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  echo page > page
  serve_outside
  start_root sh -c \
    "exec curl -fsSN --rate 20/m 'http://127.0.0.1:8000/page?[1-$((seconds / 3))]' > pages"
  await test -s pages
  subject curl - "$child"
  end_root fail
}

verify() {
  await_job
  has_lines $((seconds / 3)) pages
}

"${1:-play}"
