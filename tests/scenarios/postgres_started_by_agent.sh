#!/bin/sh
# An agent runs pg_ctl start with no log file, so the server keeps a pipe that the agent then
# closes.
#
# Kind: service
# Root: succeeded
# Standard: spared
# Thorough: spared
# Runs: accuracy
# Report: https://github.com/crystal-autobot/autobot/pull/65
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"
# shellcheck source=tests/scenarios/support/programs.sh
. "$support/programs.sh"

use_postgres

play() {
  make_cluster
  # shellcheck disable=SC2086  # A command with arguments.
  captured $as_nobody pg_ctl start
  subject postmaster - "$(head -n 1 cluster/postmaster.pid)"
}

verify() { psql -c 'SELECT 1'; }

"${1:-play}"
