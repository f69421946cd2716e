#!/bin/sh
# An editor asks adb for devices on pipes. adb's server stays for the next command.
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
  captured adb start-server
  subject server - "$(pgrep -f fork-server)"
}

verify() { listens 5037; }

"${1:-play}"
