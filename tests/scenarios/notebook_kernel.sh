#!/bin/sh
# An editor crashes while the notebook kernel that it started on pipes runs a long cell.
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
  start_root --stdio pipes python3 -m ipykernel_launcher -f "$PWD/kernel.json"
  await test -s kernel.json
  python3 "$support/run_cell.py" \
    "import os, runpy; runpy.run_path('$support/compute.py')['compute']($seconds); os._exit(0)"
  subject kernel - "$child"
  end_root fail
}

verify() {
  await_job
  test -s result
}

"${1:-play}"
