#!/bin/sh
# A test run crashes, and leaves the ssh tunnel that it started on pipes.
#
# Kind: leak
# Root: failed
# Standard: reaped
# Thorough: reaped
# Runs: host
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"
# shellcheck source=tests/scenarios/support/programs.sh
. "$support/programs.sh"

play() {
  start_sshd
  start_root --stdio pipes ssh -F ssh_config -NL 8001:127.0.0.1:8000 server
  await listens 8001
  subject tunnel - "$child"
  end_root fail
}

"${1:-play}"
