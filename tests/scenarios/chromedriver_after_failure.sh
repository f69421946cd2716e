#!/bin/sh
# A test run crashes, and leaves chromedriver and its browser.
#
# Kind: leak
# Root: failed
# Standard: reaped
# Thorough: reaped
# Runs: accuracy
# Report: https://github.com/webdriverio/selenium-standalone/issues/72
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"
# shellcheck source=tests/scenarios/support/programs.sh
. "$support/programs.sh"

play() {
  start_root --stdio null chromedriver --port=9515
  open_browser "$headless"
  subject driver - "$child"
  subject browser - "$(pgrep -P "$child")"
  end_root fail
}

"${1:-play}"
