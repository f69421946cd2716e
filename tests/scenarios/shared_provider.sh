#!/bin/sh
# One client of a shared go-plugin provider fails. The provider must serve the next.
#
# Kind: service
# Root: failed
# Standard: spared
# Thorough: spared
# Runs: everywhere
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  go-plugin host &
  await has_lines 1 plugin.pid
  subject provider - "$(cat plugin.pid)"
  launch go-plugin failing-client &
  must_fail $!
}

verify() { go-plugin client; }

"${1:-play}"
