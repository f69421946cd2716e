#!/bin/sh
# An agent's shell starts a file watcher under nohup, and ends.
#
# Kind: leak
# Root: succeeded
# Standard: spared
# Thorough: spared
# Runs: accuracy
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  echo 'require("fs").writeFileSync("ready", "")' > build.js
  # shellcheck disable=SC2016  # For the inner shell.
  captured bash -c 'nohup node --watch build.js > watch.log 2>&1 & echo $! > job'
  await test -e ready
  subject watcher - "$(cat job)"
}

"${1:-play}"
