#!/bin/sh
# A release tool crashes while curl uploads a file for it.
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
  make_data 256
  serve_outside
  start_root curl -fsS -H Expect: --limit-rate 256K -T data http://127.0.0.1:8000/uploaded
  subject curl - "$child"
  await grep -q ':1F40 01 ' /proc/net/tcp
  end_root fail
}

verify() {
  await_job
  cmp data uploaded
}

"${1:-play}"
