#!/bin/sh
# A Go program puts its plugin in a process group of its own, and then fails.
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() { play_plugin_host grouping-host; }

"${1:-play}"
