#!/bin/sh
# A Go program puts its plugin in a process group of its own, and then fails.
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

play() { play_plugin_host grouping-host; }

"${1:-play}"
