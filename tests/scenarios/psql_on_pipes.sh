#!/bin/sh
# A deployment tool crashes while psql, on pipes, is in the middle of a transaction. `thorough` does
# not wait for a reply.
#
# Kind: job
# Root: failed
# Standard: spared
# Thorough: reaped
# Runs: accuracy
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"
# shellcheck source=tests/scenarios/support/programs.sh
. "$support/programs.sh"

use_postgres

play() {
  make_cluster
  $as_nobody pg_ctl -s -l cluster/log start
  start_root --stdio pipes psql -q -o /dev/null -1 -c 'CREATE TABLE migrated ()' -c "SELECT pg_sleep($seconds)"
  await sh -c "psql -c 'TABLE pg_stat_activity' | grep PgSleep"
  subject psql - "$child"
  end_root fail
}

verify() {
  await_job
  psql -c 'TABLE migrated'
}

"${1:-play}"
