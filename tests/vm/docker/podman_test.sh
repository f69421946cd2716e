#!/bin/bash
# Tests the packaged daemon, under its unit, against Podman's Docker-compatible socket: first that
# of root, and then a user's own.
# Usage: tests/vm/docker/podman_test.sh PACKAGE   (in a Debian 13 guest; make test-podman)
# shellcheck disable=SC2317 # check and wait_for call the functions.
set -u
here=$(dirname "$(realpath "$0")")
# shellcheck source=tests/vm/lib.sh
source "$here/../lib.sh"
# shellcheck source=tests/vm/docker/engine_queries.sh
source "$here/engine_queries.sh"

package=$(realpath "$1")
readonly here package
owner=() # The words that run a command as the socket's owner.

watch_podman() {
  cat >/etc/orphand/orphand.toml <<TOML
grace = "2s"
docker_socket = "$engine_socket"

[[rule]]
name = "clients"
root = "*client.py *"
containers = "remove"
TOML
  systemctl restart orphand || abort "the daemon does not start"
  check "the socket is watched" soon docker_is on
  owner+=(env "DOCKER_HOST=unix://$engine_socket")
  tar -c -C /run/tree . | "${owner[@]}" podman import --quiet - docker.io/library/busybox >/dev/null ||
    abort "cannot import the busybox image"
}

# Usage: test_clients PREFIX
test_clients() {
  local name=$1 failing living
  "${owner[@]}" "$here/client.py" "$name-dies" &
  failing=$!
  wait_for $((3 * patience)) test -e "$name-dies" || abort "the first client does not get ready"
  "${owner[@]}" "$here/client.py" "$name-lives" split &
  living=$!
  wait_for $((3 * patience)) test -e "$name-lives" || abort "the second client does not get ready"
  kill -KILL $failing && wait $failing 2>/dev/null
  check "a killed client's containers and network go" soon exists "$name-dies" ""
  check "and the history names the client" soon reported "$name-dies-1" \
    ".state == \"reaped\" and .root.pid == $failing" history
  check "those of a client that lives stay" exists "$name-lives" \
    "$name-lives $name-lives-1:running $name-lives-2:running $name-lives-3:running"
  kill -KILL $living && wait $living 2>/dev/null
  check "until it dies too" soon exists "$name-lives" ""
  check "their volumes stay" equals 2 "$(api /volumes | jq '.Volumes | length')"
}

test_listing() {
  local name=$1-listed
  "${owner[@]}" docker run --network none --name "$name" busybox false
  check "with no rule, a failed client's container is listed" \
    soon reported "$name" '.state == "would-reap"' list
  check "and stays" exists "$name" "$name:exited"
  api "/containers/$name" -X DELETE
  check "what the user removes leaves the list" soon not reported "$name" true list --all
}

# With no socket in between, a container descends from the podman command itself.
test_local_command() {
  local name=$1-local
  "${owner[@]}" sh -c "podman run -d --network none --name $name busybox sleep 3600 >/dev/null
    sleep 900 & echo \$! >$name; exit 1"
  check "a failed script's plain child goes" soon not test -e "/proc/$(<"$name")"
  check "but the container that it started goes on" exists "$name" "$name:running"
}

run_tests() {
  note "$1"
  watch_podman
  test_clients "$1"
  test_listing "$1"
  test_local_command "$1"
}

mkdir -m 777 /run/clients && cd /run/clients || exit
make_busybox_tree /run/tree || abort "cannot make the busybox tree"
dpkg -i "$package" >/dev/null || abort "the package does not install"
podman --version

engine_socket=/run/podman/podman.sock
systemctl start podman.socket
run_tests rootful

# As docs/docker.md tells an operator.
install -D -m 644 /dev/stdin /etc/systemd/system/orphand.service.d/rootless.conf <<'UNIT'
[Service]
ProtectHome=read-only
UNIT
systemctl daemon-reload
# What udev would do.
modprobe -a tun bridge veth && chmod 666 /dev/net/tun
systemctl start user@1000.service
engine_socket=/run/user/1000/podman/podman.sock
owner=(setpriv --reuid=tester --regid=tester --init-groups --reset-env env XDG_RUNTIME_DIR=/run/user/1000)
"${owner[@]}" systemctl --user start podman.socket
run_tests rootless

((checks_failed == 0)) || journalctl --no-pager -n 60 -u orphand
finish
