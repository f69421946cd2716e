#!/bin/sh
# An application quits normally, and leaves wget to finish a download on pipes that are now dead.
#
# Kind: job
# Root: succeeded
# Standard: spared
# Thorough: spared
# Runs: host
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  make_data 256
  serve_outside
  start_root --stdio pipes wget -q --limit-rate 256K -O fetched http://127.0.0.1:8000/data
  await test -s fetched
  subject wget - "$child"
  end_root succeed
}

verify() {
  await_job
  cmp data fetched
}

"${1:-play}"
