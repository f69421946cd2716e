#!/bin/sh
# The ssh command that opened a shared connection fails. The connection must stay.
#
# Kind: service
# Root: failed
# Standard: spared
# Thorough: spared
# Runs: everywhere
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"
# shellcheck source=tests/scenarios/support/programs.sh
. "$support/programs.sh"

play() {
  start_sshd
  printf '%s\n' 'ControlMaster auto' "ControlPath $PWD/master.sock" \
    'ControlPersist 900' >> ssh_config
  mkfifo fail
  launch ssh -F ssh_config server ': > connected; read -r _ < fail; exit 1' &
  await test -e connected
  subject master handed-off "$(ssh -F ssh_config -O check server 2>&1 | tr -cd 0-9)"
  echo > fail
  must_fail $!
}

verify() { ssh -F ssh_config -O check server && ssh -F ssh_config server true; }

"${1:-play}"
