#!/bin/sh
# The master of a PHP FastCGI pool is killed, and its idle workers keep the port.
#
# Kind: leak
# Root: cancelled
# Standard: reaped
# Thorough: reaped
# Runs: accuracy
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  start_root env PHP_FCGI_CHILDREN=2 php-cgi -b 127.0.0.1:8000
  await has_children 2 "$child"
  # shellcheck disable=SC2046  # One pid a word.
  subject worker - $(pgrep -P "$child")
  kill -KILL "$child"
}

"${1:-play}"
