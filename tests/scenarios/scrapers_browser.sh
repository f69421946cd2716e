#!/bin/sh
# A scraper crashes, and leaves the headless browser that it started itself.
#
# Kind: leak
# Root: failed
# Standard: reaped
# Thorough: reaped
# Runs: accuracy
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  start_root chromium --headless --no-sandbox --remote-debugging-port=9222 --user-data-dir=profile
  await answers 9222 json/version
  subject browser - "$child"
  end_root fail
}

"${1:-play}"
