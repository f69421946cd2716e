#!/bin/sh
# An agent starts a web server on pipes and quits normally. The server gets a request every few
# seconds.
#
# Kind: service
# Root: succeeded
# Standard: spared
# Thorough: spared
# Runs: accuracy
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  start_root --stdio pipes python3 -S "$support/web.py" 8000
  await answers
  keep_requesting 3
  subject server - "$child"
  end_root succeed
}

verify() { answers 8000; }

"${1:-play}"
