#!/bin/sh
# A launcher crashes, and the web server that it started goes on getting requests.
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
  start_root python3 -S "$support/web.py" 8000
  await answers
  keep_requesting 2
  subject server serving "$child"
  end_root fail
}

verify() { answers 8000; }

"${1:-play}"
