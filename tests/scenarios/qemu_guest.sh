#!/bin/sh
# A program that manages a virtual machine crashes, and is to reconnect to it later.
#
# Kind: service
# Root: failed
# Standard: spared
# Thorough: spared
# Runs: accuracy
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  start_root --stdio pipes qemu-system-x86_64 -S -nodefaults -nic none -display none -m 32 \
    -qmp unix:monitor,server,nowait
  await test -S monitor
  subject qemu virtual-machine "$child"
  end_root fail
}

verify() {
  socat -t 2 - UNIX:monitor < /dev/null | grep -q QMP
}

"${1:-play}"
