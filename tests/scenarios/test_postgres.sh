#!/bin/sh
# A test run crashes, and leaves the PostgreSQL that it started on pipes.
#
# Kind: leak
# Root: failed
# Standard: reaped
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
  # shellcheck disable=SC2086  # A command with arguments.
  start_root --stdio pipes $as_nobody postgres
  await pg_isready
  subject postmaster - "$child"
  end_root fail
}

"${1:-play}"
