#!/bin/sh
# A test run crashes, and leaves a server that logs nowhere. It goes only after `patience`.
#
# Kind: leak
# Root: failed
# Standard: spared
# Thorough: spared
# Runs: accuracy
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  start_root --stdio null python3 -S "$support/web.py" 8000
  await answers
  subject server - "$child"
  end_root fail
}

"${1:-play}"
