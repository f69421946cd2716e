#!/bin/bash
# Tests the packaged daemon, under its unit, against Debian's dockerd.
# Usage: tests/vm/docker/engine_test.sh PACKAGE [TEST...]   (in a guest; make test-docker)
# shellcheck disable=SC2317 # check and wait_for call the functions.
set -u
here=$(dirname "$(realpath "$0")")
# shellcheck source=tests/vm/lib.sh
source "$here/../lib.sh"
# shellcheck source=tests/vm/docker/engine_queries.sh
source "$here/engine_queries.sh"

package=$(realpath "$1")
readonly here package config=/etc/orphand/orphand.toml

as_user() { setpriv --reuid=tester --regid=docker --clear-groups env HOME=/run/clients "$@"; }

# Usage: start_client NAME [split]; sets $client.
start_client() {
  "$here/client.py" "$@" &
  client=$!
}

set_up() {
  mkdir -m 777 /run/clients && cd /run/clients || exit
  dpkg -i "$package" >/dev/null || abort "the package does not install"
  : >"$config"
  systemctl start orphand || abort "the daemon does not start"
  check "off while there is no socket" docker_is off
  systemctl start docker.socket
  check "on once systemd listens for the Engine" soon docker_is on
  check "which watching does not start" not systemctl is-active --quiet docker
  start_docker
}

test_defaults() {
  sh -c 'docker run -d --network none --name d-detached busybox sleep 3600 >/dev/null; exit 1'
  as_user docker run --network none --name d-attached busybox false
  check "a failed client's container is listed with its user and status" soon reported d-attached \
    ".state == \"would-reap\" and .uid == $(id -u tester) and .root.exit_code == 1 and
     .root.command[0] == \"docker\" and .docker.image == \"busybox\"" list
  check "and is in the history" reported d-attached '.reason == "report"' history
  check "why explains it" grep -q 'docker run --network none' <(as_user orphanctl why d-attached)
  check "a successful client's is not listed" not reported d-detached true list
  check "except under --all" reported d-detached '.reason == "root-succeeded"' list --all
  check "neither is lost" exists d- "d-attached:exited d-detached:running"
  check "another user cannot reap it" not as_user orphanctl reap --yes d-detached
  check "its own user can" as_user orphanctl reap --yes d-attached
  check "and then it goes" soon exists d- "d-detached:running"
  api '/containers/d-detached?force=1' -X DELETE
  check "what the user removes leaves the list" soon not reported d-detached true list --all
}

# Usage: describe_function IMAGE [ANNOTATION VALUE]
describe_function() {
  printf -- '---\n{"kind": "Function", "metadata": {"annotations": {%s}}, "spec": {"package": "%s"}}\n' \
    "${2:+\"render.crossplane.io/runtime-docker-$2\": \"$3\"}" "$1"
}

# Usage: interrupt_render SIGNAL FUNCTIONS_FILE
# The file is in a private home, which the daemon's unit hides from it.
interrupt_render() {
  setpriv --reuid=tester --regid=docker --clear-groups env -C /home/tester \
    /run/clients/crossplane render xr.yaml composition.yaml "$2" &
  local render=$!
  soon test -e "/home/tester/$2.ready" || abort "the render does not get ready"
  kill "-$1" "$render" && wait "$render" 2>/dev/null
}

images_in_use() { equals "$1" "$(api '/containers/json?all=1' | jq -r '.[].Image' | sort | xargs)"; }

test_crossplane() {
  cp "$here/crossplane.py" /run/clients/crossplane
  chmod 700 /home/tester
  api '/images/busybox/tag?repo=kept' -X POST
  { describe_function busybox name fn-named && describe_function busybox; } >/home/tester/plain.yaml
  interrupt_render INT plain.yaml
  check "Ctrl+C on a render leaves no container, with a name or without" soon images_in_use ""
  check "and no network" soon reported "crossplane-render-$!" '.state == "reaped"' history

  { describe_function kept cleanup Orphan && describe_function busybox; } >/home/tester/mixed.yaml
  interrupt_render KILL mixed.yaml
  check "a killed render keeps the network of a Function that says Orphan" \
    soon reported "crossplane-render-$!" '.reason == "attached"' list
  check "and that Function's container, but no other" images_in_use kept
  check "which is listed with its policy" grep -q 'policy is Orphan' <(orphanctl list --json)
  api /containers/prune -X POST -o /dev/null
}

use_rules() {
  cat >"$config" <<'TOML'
grace = "2s"

[[rule]]
name = "clients"
root = ["*client.py *", "docker *--cidfile*"]
containers = "remove"
TOML
  orphanctl reload >/dev/null || abort "the rules are refused"
}

test_signals() {
  local first
  start_client int
  first=$client
  start_client kill split
  wait_for $((3 * patience)) test -e int -a -e kill || abort "the clients do not get ready"
  kill -INT "$first"
  check "a client that SIGINT ends leaves nothing" soon exists int ""
  check "one that runs at the same time keeps all of its own" \
    exists kill "kill kill-1:running kill-2:running kill-3:running"
  check "the history names the client and the signal" soon reported int \
    ".kind == \"network\" and .state == \"reaped\" and .root.pid == $first and
     .root.signal == \"SIGINT\" and .rule == \"clients\"" history

  note "restarting the Engine and the daemon, with the second client killed in between"
  systemctl stop orphand docker.socket docker
  kill -KILL "$client" && wait "$client" 2>/dev/null
  systemctl start orphand
  check "on, though the Engine is away" docker_is on
  systemctl start docker
  check "a client that SIGKILL ends leaves nothing, once both are back" soon exists kill ""
  check "their volumes stay" equals 2 "$(api /volumes | jq '.Volumes | length')"
}

test_sigkill() {
  start_client again split
  wait_for $((3 * patience)) test -e again || abort "the client does not get ready"
  api '/containers/create?name=again-guest' -o /dev/null -H 'Content-Type: application/json' \
    -d '{"Image": "busybox", "HostConfig": {"NetworkMode": "again"}}'
  kill -KILL "$client" && wait "$client" 2>/dev/null
  check "a network that another client's container uses is spared" \
    soon reported again '.reason == "attached"' list
  check "and the killed client's containers are gone" exists again "again again-guest:created"
}

test_protections() {
  local run=(docker run --network none --cidfile)
  "${run[@]}" 1 --name p-label --label orphand.keep busybox false
  ORPHAND_KEEP=1 "${run[@]}" 2 --name p-opt-out busybox false
  "${run[@]}" 3 --name p-policy --restart on-failure:1 busybox /missing 2>/dev/null
  "${run[@]}" 4 --name p-plain busybox false
  check "a rule removes what a failed docker command left" \
    soon reported p-plain '.state == "reaped"' history
  check "but not with the label" reported p-label '.state == "spared"' list
  check "an opt-out" reported p-opt-out '.reason == "opt-out"' list
  check "or a restart policy" reported p-policy '.state == "spared"' list
  check "which all still exist" equals 3 "$(containers | grep -c ^p-)"
}

test_run() {
  mkfifo go
  orphanctl run -- sh -c 'docker network create r-net && read -r _ <go' >/dev/null &
  check "under run, what a client made is known" soon reported r-net true list --all
  check "and stays while the session lasts" exists r- r-net
  echo >go
  check "and goes when it ends, even in success" soon exists r- ""
  # A network leaves the Engine's list before its removal is over. If Docker 20.10 is stopped in
  # between, it panics at its next start.
  check "which the history says once the Engine has answered" \
    soon reported r-net '.state == "reaped"' history
}

test_stopped_engine() {
  systemctl stop docker 2>/dev/null
  check "the daemon notices that the Engine has stopped" \
    soon sh -c 'orphanctl status --json | grep -q "no answer\|has stopped"'
  check "and does not start it again through its socket" \
    not wait_for 5 systemctl is-active --quiet docker 2>/dev/null
}

set_up
tests=("${@:2}")
((${#tests[@]})) ||
  tests=(test_defaults test_crossplane use_rules test_signals test_sigkill test_protections
    test_run test_stopped_engine)
for name in "${tests[@]}"; do
  note "$name"
  "$name"
done
((checks_failed == 0)) || journalctl --no-pager -n 60 -u orphand
finish
