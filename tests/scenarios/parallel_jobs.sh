#!/bin/sh
# GNU parallel crashes while two of its jobs copy files.
#
# Kind: job
# Root: failed
# Standard: spared
# Thorough: spared
# Runs: accuracy
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  make_data 128
  launch parallel --will-cite -j 2 'pv -qL 128K data > copy{}' ::: 1 2 &
  await test -s copy1 -a -s copy2
  # shellcheck disable=SC2046  # One pid a word.
  subject job - $(pgrep -x pv)
  kill -ABRT "$(pgrep -f '^\S*perl \S*parallel')"
  must_fail $!
}

verify() {
  await_job
  cmp data copy1
  cmp data copy2
}

"${1:-play}"
