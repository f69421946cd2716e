#!/bin/sh
# An agent starts a batch job in its own session, on pipes, and crashes. The job appends a result
# every two seconds.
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
  start_root --detached --stdio pipes python3 -Sc 'import os, time
for item in range(int(os.environ["seconds"]) // 2):
    with open("results", "a") as results:
        print(item, file=results)
    time.sleep(2)'
  await test -s results
  subject job - "$child"
  end_root fail
}

verify() {
  await_job
  has_lines $((seconds / 2)) results
}

"${1:-play}"
