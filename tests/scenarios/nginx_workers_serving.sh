#!/bin/sh
# The nginx master crashes, and its workers go on getting a few requests a second.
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
  echo hello > index.html
  configure_nginx ''
  sed -i 's/worker_processes 2/worker_processes 1/' nginx.conf
  launch nginx -p "$PWD" -e error.log -c nginx.conf -g 'daemon off;' &
  launched=$!
  await answers
  keep_requesting 0.3
  root=$(cat nginx.pid)
  subject worker - "$(pgrep -P "$root")"
  end_root SEGV
}

verify() { answers 8000; }

"${1:-play}"
