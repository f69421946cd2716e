#!/bin/sh
# A media server crashes during an encode that it had started on pipes.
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
  start_root --stdio pipes ffmpeg -nostdin -re -f lavfi -i testsrc2=size=320x240:rate=10 \
    -t "$seconds" -c:v mjpeg -q:v 2 film.mp4
  await test -e film.mp4
  subject ffmpeg - "$child"
  end_root fail
}

verify() {
  await_job
  ffprobe -v error -show_entries stream=nb_frames film.mp4 | grep -x "nb_frames=$((seconds * 10))"
}

"${1:-play}"
