#!/bin/sh
# git stores a password in its cache daemon, which must hold it for later commands.
#
# Kind: service
# Root: succeeded
# Standard: spared
# Thorough: spared
# Runs: accuracy
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  captured sh -c 'printf "protocol=https\nhost=h\nusername=u\npassword=p\n" |
    git credential-cache store'
  subject daemon - "$(pgrep -f credential-cache--daemon)"
}

verify() {
  printf 'protocol=https\nhost=h\n' | git credential-cache get | grep -x password=p
}

"${1:-play}"
