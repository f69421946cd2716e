#!/bin/sh
# A script fails while a copy that it started is half done. The copy must be whole.
#
# Kind: service
# Root: failed
# Standard: spared
# Thorough: spared
# Runs: everywhere
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  head -c 1048576 /dev/urandom > original
  mkfifo resume fail
  launch sh -c '{ head -c 524288; : > half; read -r _ < resume; cat; } < original |
    { gzip -1 > copy.gz; : > copied; } & echo $! > copy.pid; read -r _ < fail; exit 1' &
  await test -e half
  await has_lines 1 copy.pid
  subject copy background-job "$(cat copy.pid)"
  echo > fail
  must_fail $!
}

verify() {
  timeout 60 sh -c 'echo > resume'
  await test -e copied
  gzip -dc copy.gz | cmp - original
}

"${1:-play}"
