#!/bin/sh
# A build starts sccache's server on pipes, and later builds share it.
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
  captured sccache --start-server
  subject server - "$(pgrep -x sccache)"
}

verify() { listens 4226; }

"${1:-play}"
