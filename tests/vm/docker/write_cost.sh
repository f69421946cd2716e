#!/bin/bash
# Measures what the hook adds to a write on a Unix socket that is not the Engine's.
# The sockets are an unnamed pair, a named one, and a named one in the Engine's folder. "empty" is
# the pair under a program that does nothing.
# Usage: tests/vm/docker/write_cost.sh BUILD_DIR   (in a guest; make bench-docker)
# shellcheck disable=SC2317 # wait_for calls the functions.
set -u
# shellcheck source=tests/vm/lib.sh
source "$(dirname "$0")/../lib.sh"

readonly build=$1 work=/run/cost rounds=15

hooks_are() { [[ $(bpftool prog show | grep -c orphand_docker) == "$1" ]]; }

# Usage: measure off|on SOCKET HOOKS
measure() {
  echo "docker_socket = '$2'" >$work/config
  "$build/orphanctl" reload >/dev/null
  wait_for 60 hooks_are "$3" || abort "the hook does not turn $1"
  "$build/tests/write-cost" >>"$work/pair-$1"
  "$build/tests/write-cost" $work/other/named >>"$work/named-$1"
  "$build/tests/write-cost" $work/neighbour >>"$work/neighbour-$1"
}

mkdir -p $work/other
touch $work/config
python3 -c "import socket; socket.socket(socket.AF_UNIX).bind('$work/engine')"
"$build/orphand" --config $work/config --state-dir $work/state 2>$work/log &
wait_for 60 "$build/orphanctl" status || abort "the daemon does not start"
for ((round = 0; round < rounds; round++)); do
  measure off '' 0
  "$(dirname "$0")/idle_hook.py" "$build/tests/write-cost" >>$work/empty-on
  measure on $work/engine 1
done
kill $!

cp $work/pair-off $work/empty-off
for kind in pair named neighbour empty; do
  off=$(sort -n "$work/$kind-off" | head -n 1) on=$(sort -n "$work/$kind-on" | head -n 1)
  echo "$kind: $off ns without the hook, $on ns with it, $(((on - off) * 100 / off))% more"
done
