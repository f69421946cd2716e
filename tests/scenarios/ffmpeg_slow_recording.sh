#!/bin/sh
# A recorder crashes. Its ffmpeg, on pipes, records speech and buffers 16 s of it between writes.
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
  start_root --stdio pipes ffmpeg -nostdin -re -f lavfi -i sine=sample_rate=8000 \
    -t "$seconds" call.wav
  await test -e call.wav
  subject ffmpeg - "$child"
  end_root fail
}

verify() {
  await_job
  ffprobe -v error -show_entries stream=duration call.wav | grep "^duration=$seconds\\."
}

"${1:-play}"
