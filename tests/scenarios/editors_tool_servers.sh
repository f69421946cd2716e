#!/bin/sh
# An editor starts its tool server again and again, and never stops the older copies. It lives on.
#
# Kind: leak
# Root: running
# Standard: spared
# Thorough: spared
# Runs: accuracy
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  launch python3 -Sc 'import subprocess, sys, time
pipe = subprocess.PIPE
servers = []
for _ in range(4):
    servers.append(subprocess.Popen(sys.argv[1:], stdin=pipe, stdout=pipe))
    time.sleep(2)
print(*(server.pid for server in servers[:-1]), file=open("older", "w"), flush=True)
time.sleep(900)' node "$support/stdio-server.js" &
  await has_lines 1 older
  # shellcheck disable=SC2046  # One pid a word.
  subject server - $(cat older)
}

"${1:-play}"
