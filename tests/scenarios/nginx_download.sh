#!/bin/sh
# The nginx master crashes while a worker sends a large file.
#
# Kind: job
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
  make_data 256
  configure_nginx 'limit_rate 256k;'
  launch nginx -p "$PWD" -e error.log -c nginx.conf -g 'daemon off;' &
  launched=$!
  await_nginx
  curl -fsS -o fetched http://127.0.0.1:8000/data > client.log 2>&1 &
  subject client - $!
  await test -s fetched
  root=$master
  end_root SEGV
}

verify() {
  await_job
  cmp data fetched
}

"${1:-play}"
