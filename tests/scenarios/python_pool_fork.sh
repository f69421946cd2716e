#!/bin/sh
# A Python program crashes while its pool, started by fork, is busy.
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() { play_pool fork; }

"${1:-play}"
