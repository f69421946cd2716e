#!/bin/sh
# An agent's shell starts a development server in the background, with a log, and ends.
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
  echo 'console.log(1)' > app.js
  echo '{"scripts": {"dev": "esbuild app.js --outdir=out --serve=127.0.0.1:5173 --watch=forever"}}' > package.json
  # shellcheck disable=SC2016  # For the inner shell.
  captured bash -c 'npm --no-update-notifier run dev > dev.log 2>&1 & echo $! > job'
  await listens 5173
  subject server - "$(cat job)" "$(pgrep -x esbuild)"
}

"${1:-play}"
