#!/bin/sh
# A program starts a script that sleeps before it copies a file, and fails at once.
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
  echo data > original
  # shellcheck disable=SC2016  # For the inner shell.
  launch python3 -Sc 'import subprocess, sys
print(subprocess.Popen(["sh", "-c", "sleep $seconds; cp original copy"]).pid, file=open("child", "w"))
sys.exit(1)' &
  must_fail $!
  subject script - "$(cat child)"
}

verify() {
  await_job
  cmp original copy
}

"${1:-play}"
