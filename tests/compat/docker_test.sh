#!/bin/bash
# A release's daemon pins what Docker's clients created, and this version takes over.
# Usage: tests/compat/docker_test.sh RELEASE_BUILD_DIR BUILD_DIR   (in a guest; make test-docker)
# shellcheck disable=SC2317 # check and wait_for call the functions.
set -u
# shellcheck source=tests/vm/lib.sh
source tests/vm/lib.sh

old=$(realpath "$1") new=$(realpath "$2")
readonly old new patience=120

api() { curl -sf --unix-socket /run/docker.sock "http://docker$1" "${@:2}"; }
exists() { api "/containers/$1/json" -o /dev/null; }
soon() { wait_for $patience "$@"; }

# Usage: shows NAME CONDITION list|history [--all]
shows() {
  "$version/orphanctl" "${@:3}" --json | json_has ".orphans | any(.docker.name == \"$1\" and $2)"
}

docker_status_has() { "$version/orphanctl" status --json | json_has ".features.docker | $1"; }

# Usage: start_daemon BUILD_DIR; sets $daemon and $version.
start_daemon() {
  version=$1
  "$1/orphand" --config orphand.toml --state-dir "$PWD/state" &>>orphand.log &
  daemon=$!
  soon docker_status_has '.state == "on"' || abort "$1/orphand does not watch Docker: $(<orphand.log)"
}

stop_daemon() { kill "$daemon" && wait "$daemon"; }

# A daemon or a container that an abort has left would fail the next release's test too.
on_exit() {
  local fifo
  if ((checks_failed > 0)); then
    "$version/orphanctl" list --all && "$version/orphanctl" status && stop_daemon
    cat orphand.log
  fi
  for fifo in *.end; do api "/containers/${fifo%.end}" -X DELETE; done
}

# Usage: start_client NAME; sets $client.
# The client creates the container NAME, and exits with the status that end_client gives it.
start_client() {
  mkfifo "$1.end"
  /usr/bin/python3 -S client.py "$1" &
  client=$!
  soon exists "$1" || abort "the client $1 creates nothing"
}

# Usage: end_client NAME STATUS
end_client() { echo "$2" >"$1.end"; }

cd "$(mktemp -d)" || exit
cat >client.py <<'PYTHON'
import socket, sys
name, body = sys.argv[1], '{"Image": "busybox"}'
engine = socket.socket(socket.AF_UNIX)
engine.connect("/run/docker.sock")
engine.sendall(f"POST /v1.41/containers/create?name={name} HTTP/1.1\r\nHost: docker\r\n"
               f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
               f"{body}".encode())
engine.recv(4096)
sys.exit(int(open(f"{name}.end").read()))
PYTHON
cat >orphand.toml <<'TOML'
[[rule]]
name = "clients"
root = "*client.py removable-*"
containers = "remove"
TOML
systemctl stop orphand 2>/dev/null
"$new/orphand" --unpin >/dev/null || abort "cannot remove the earlier pins"
systemctl start docker
api /images/busybox/json -o /dev/null || start_docker

trap on_exit EXIT
start_daemon "$old"
start_client reported
end_client reported 1
start_client removable-kept
"$old/orphanctl" keep "$client" >/dev/null || abort "cannot keep a client"
start_client removable-before
start_client removable-later
start_client removable-succeeded
soon shows reported '.state == "would-reap"' list || abort "the release lists nothing"
soon "$old/orphanctl" why removable-succeeded || abort "the release knows no running client"
stop_daemon

end_client removable-before 1
end_client removable-kept 1
end_client removable-succeeded 0
start_client removable-between
end_client removable-between 1
wait "$client"

start_daemon "$new"
for name in before between; do
  check "the container from $name is removed" soon shows removable-$name \
    '.state == "reaped" and .rule == "clients" and .root.exit_code == 1' history
  check "and is gone" not exists removable-$name
done
check "a running client's stays" exists removable-later
end_client removable-later 1
check "until the client fails" soon shows removable-later '.state == "reaped"' history
check "what the release reported is still listed" soon shows reported '.state == "would-reap"' list
check "and is in the history" soon shows reported '.reason == "report"' history
check "a kept client's is spared" soon shows removable-kept '.reason == "opt-out"' list
check "so is a successful one's" soon shows removable-succeeded '.state == "spared"' list --all
for name in reported removable-kept removable-succeeded; do
  check "$name still exists" exists $name
done
stop_daemon

pins=$(dirname "$(find /sys/fs/bpf/orphand -name docker_state_v1)")
bpftool map create "$pins/docker_state_v2" type array key 4 value 4 entries 1 name newer
"$new/orphand" --config orphand.toml --state-dir "$PWD/state" &>>orphand.log &
daemon=$!
check "a newer layout is refused" soon docker_status_has \
  '.state == "failed" and (.detail | contains("newer"))'
stop_daemon
check "and left pinned" rm "$pins/docker_state_v2"
start_daemon "$new"
check "as are the others" soon shows reported '.state == "would-reap"' list
stop_daemon
finish
