#!/bin/sh
# A Python program crashes while its pool, started by forkserver, is busy.
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() { play_pool forkserver; }

"${1:-play}"
