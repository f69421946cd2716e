#!/bin/sh
# The host of a go-plugin server calls os.Exit(1), which skips its deferred clean-up.
#
# Kind: leak
# Root: failed
# Standard: reaped
# Thorough: reaped
# Runs: everywhere
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"
# shellcheck source=tests/scenarios/support/programs.sh
. "$support/programs.sh"

play() { play_plugin_host host; }

"${1:-play}"
