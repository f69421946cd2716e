#!/bin/sh
# A test tool ends normally and leaves the Xvfb that it started on pipes.
#
# Kind: leak
# Root: succeeded
# Standard: spared
# Thorough: reaped
# Runs: accuracy
# Report: https://github.com/tape-testing/testling/issues/86
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  start_root --stdio pipes Xvfb :99 -screen 0 320x240x8
  await test -S /tmp/.X11-unix/X99
  subject xvfb - "$child"
  end_root succeed
}

"${1:-play}"
