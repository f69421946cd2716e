#!/bin/sh
# A Python program crashes while its pool, started by spawn, is busy.
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() { play_pool spawn; }

"${1:-play}"
