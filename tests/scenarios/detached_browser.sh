#!/bin/sh
# A script that drives a browser, started as Puppeteer starts it, is killed.
#
# Kind: leak
# Root: cancelled
# Standard: reaped
# Thorough: reaped
# Runs: accuracy
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  start_root --detached --stdio pipes chromium --headless --no-sandbox --enable-automation \
    --remote-debugging-port=9222 --user-data-dir=profile
  await listens 9222
  subject browser - "$child"
  end_root KILL
}

"${1:-play}"
