#!/bin/sh
# The first thing that anyone tries.
#
# Kind: leak
# Root: failed
# Standard: reaped
# Thorough: reaped
# Runs: everywhere
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  launch sh -c 'sleep 900 & echo $! > sleep.pid; until grep -q ^sleep /proc/$!/comm; do :; done
    exit 1' &
  must_fail $!
  subject sleep leak "$(cat sleep.pid)"
}

"${1:-play}"
