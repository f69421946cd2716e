#!/bin/sh
# A program crashes during a database dump that it had started on pipes.
#
# Kind: job
# Root: failed
# Standard: spared
# Thorough: spared
# Runs: host
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  sqlite3 shop.db \
    "CREATE TABLE t AS SELECT randomblob(1000) FROM generate_series(1, $seconds * 100)"
  start_root --stdio pipes sh -c 'sqlite3 shop.db .dump | pv -qL 200K > shop.sql'
  await test -s shop.sql
  subject dump - "$child"
  end_root fail
}

verify() {
  await_job
  sqlite3 shop.db .dump | cmp - shop.sql
}

"${1:-play}"
