#!/bin/sh
# A program crashes while its Node child waits for a timer.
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
  start_root --stdio pipes node -e 'fs.writeFileSync("ready", "");
    setTimeout(() => fs.writeFileSync("result", "done"), process.env.seconds * 1000)'
  await test -e ready
  subject node - "$child"
  end_root fail
}

verify() {
  await_job
  test -s result
}

"${1:-play}"
