#!/bin/sh
# A test tool asks watchman to watch a folder, on pipes. watchman's server stays.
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
  mkdir project
  captured watchman watch project
  subject server - "$(pgrep -x watchman)"
}

verify() { watchman --no-spawn --no-local watch-list | grep project; }

"${1:-play}"
