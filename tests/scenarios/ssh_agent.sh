#!/bin/sh
# A script starts ssh-agent and adds a key, and then fails.
#
# Kind: service
# Root: failed
# Standard: spared
# Thorough: spared
# Runs: everywhere
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

export SSH_AUTH_SOCK="$PWD/agent.sock"

play() {
  ssh-keygen -q -t ed25519 -N '' -f key
  # shellcheck disable=SC2016  # For the inner shell.
  launch sh -c 'eval "$(ssh-agent -s -a "$SSH_AUTH_SOCK")"; echo "$SSH_AGENT_PID" > agent.pid
    ssh-add -q key; exit 1' &
  must_fail $!
  subject agent handed-off "$(cat agent.pid)"
}

verify() { ssh-add -l; }

"${1:-play}"
