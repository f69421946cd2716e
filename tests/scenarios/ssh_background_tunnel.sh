#!/bin/sh
# A program opens a tunnel with ssh -f, on pipes that it then closes.
#
# Kind: service
# Root: succeeded
# Standard: spared
# Thorough: spared
# Runs: host
# Report: https://github.com/datalad/datalad/issues/5465
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"
# shellcheck source=tests/scenarios/support/programs.sh
. "$support/programs.sh"

play() {
  start_sshd
  serve_outside
  captured ssh -F ssh_config -fNL 8001:127.0.0.1:8000 server
  subject tunnel - "$(pgrep -x ssh)"
}

verify() { answers 8001; }

"${1:-play}"
