#!/bin/sh
# A Python program crashes while its pool, started by spawn, is busy.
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

play() { play_pool spawn; }

"${1:-play}"
