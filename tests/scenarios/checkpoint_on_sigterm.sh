#!/bin/sh
# A launcher crashes while its trainer is idle. On SIGTERM the trainer writes a checkpoint, which
# takes longer than the grace period.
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
  start_root python3 -Sc 'import os, signal, time
def save(*_):
    with open("checkpoint.part", "wb", buffering=0) as checkpoint:
        for _ in range(int(os.environ["seconds"]) * 4):
            checkpoint.write(bytes(4096))
            time.sleep(0.2)
    os.rename("checkpoint.part", "checkpoint")
    os._exit(0)
signal.signal(signal.SIGTERM, save)
open("ready", "w")
signal.pause()'
  await test -e ready
  subject trainer - "$child"
  end_root fail
}

verify() {
  if ! has_ended "$(cut -d " " -f 1 subjects)"; then pkill -f checkpoint.part; fi
  await_job
  test -s checkpoint
}

"${1:-play}"
