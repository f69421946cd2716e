#!/bin/sh
# A script opens a browser window with chromedriver's `detach`, so that it can be looked at after a
# failure, and then fails.
#
# Kind: service
# Root: failed
# Standard: spared
# Thorough: spared
# Runs: accuracy
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"
# shellcheck source=tests/scenarios/support/programs.sh
. "$support/programs.sh"

play() {
  Xvfb :99 -screen 0 640x480x24 2> xvfb.log &
  await test -S /tmp/.X11-unix/X99
  export DISPLAY=:99
  start_root --stdio null chromedriver --port=9515
  open_browser '"detach": true, "args": ["--no-sandbox"]'
  subject browser - "$(pgrep -P "$child")"
  end_root fail
}

"${1:-play}"
