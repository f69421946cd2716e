#!/bin/bash
# On a Debian that runs the usual services, `orphanctl clean` lists nothing but planted leaks.
# Usage: tests/vm/clean_test.sh BUILD   (make test-clean)
# shellcheck disable=SC2317 # check and wait_for call the functions.
set -u
# shellcheck source=tests/vm/lib.sh
source "$(dirname "$0")/lib.sh"

readonly patience=90
install -m 755 "$1/orphand" "$1/orphanctl" /usr/local/bin || abort "cannot install the programs"
cd / || exit

as_user() { setpriv --reuid=tester --regid=tester --clear-groups "$@"; }
log_in() { ssh -q -i /run/key -o StrictHostKeyChecking=no -o BatchMode=yes "$@"; }
# Prints the programs that `clean` finds, whether or not they are in use. Any words come before it.
found() {
  "$@" orphanctl clean --dry-run --json |
    jq -r '[(.orphans + .in_use)[].command | join(" ")] | sort | join(", ")'
}
finds_nothing() { equals "" "$(found "$@")"; }
forgotten() { orphanctl clean --dry-run --json | jq -r '[.forgotten[].command | join(" ")] | sort | join(", ")'; }
residents() { pgrep -d ' ' -x 'nginx|sshd|cron|tmux: server|ssh-agent|gpg-agent|dockerd|tail'; }

start_services() {
  ip link set lo up
  rm -f /run/nologin
  ssh-keygen -q -t ed25519 -N '' -f /run/key
  install -D -o tester -m 600 /run/key.pub ~tester/.ssh/authorized_keys
  systemctl start ssh cron nginx postgresql systemd-logind || abort "the services do not start"
  start_docker
  docker run -d --name app --network none --init busybox tail -f /dev/null >/dev/null ||
    abort "the container does not start"
}

# What people leave behind on purpose when they log out. The terminal is then gone.
leave_agents() {
  log_in -tt tester@127.0.0.1 "bash -ic 'tmux new-session -d; ssh-agent; gpg-agent --daemon
    nohup tail -n 0 -f /etc/passwd & setsid -f tail -f /dev/null; sleep 800 & disown; sleep 2'" </dev/null >/dev/null &
  wait_for $patience pgrep -u tester -x gpg-agent || abort "the user cannot log in"
  wait $!
}

# Usage: leak_server PORT LAUNCHER...
# The launcher runs a command that leaves a server whose output nobody reads.
leak_server() {
  "${@:2}" "python3 -S -c 'import subprocess as s
s.Popen([\"busybox\", \"httpd\", \"-f\", \"-p\", \"$1\"], stdin=s.PIPE, stdout=s.PIPE, stderr=s.PIPE)'"
  wait_for $patience pgrep -f "httpd -f -p $1" || abort "the leak does not start"
}
kept_by() { [[ $(orphanctl why --json "$2" | jq -r '.answers[0].process.rule') == "$1" ]]; }

start_services
leave_agents
note "everything runs"
for name in nginx postgres sshd cron 'tmux: server' ssh-agent gpg-agent dockerd docker-init; do
  check "$name runs" wait_for $patience pgrep -x "$name"
done
check "root finds nothing" finds_nothing
check "a user finds nothing" finds_nothing as_user
check "only the login's own jobs look forgotten" \
  equals "sleep 800, tail -f /dev/null, tail -n 0 -f /etc/passwd" "$(forgotten)"

leak_server 8001 log_in tester@127.0.0.1
docker exec app sh -c '(sleep 900 </dev/null 2>/dev/null &) | true' || abort "cannot leak in a container"
check "root finds both leaks" equals "busybox httpd -f -p 8001, sleep 900" "$(found)"
check "a user finds their own" equals "busybox httpd -f -p 8001" "$(found as_user)"
before=$(residents)
check "clean reaps them" orphanctl clean --yes
check "they have gone" not pgrep -f 'httpd -f|sleep 900'
check "all else is still there" equals "$before" "$(residents)"

note "with the daemon"
systemd-run -q --unit orphand /usr/local/bin/orphand --dry-run
wait_for $patience orphanctl status || abort "the daemon does not start"
systemctl restart nginx cron ssh || abort "the services do not restart"
check "nothing old or new is found" finds_nothing
leak_server 8002 as_user sh -c
check "a new leak is found" equals "busybox httpd -f -p 8002" "$(found)"
check "a user reaps it" as_user orphanctl clean --yes
check "it has gone" not pgrep -f 'httpd -f'
leak_server 8003 log_in tester@127.0.0.1
check "what a login left is kept by its rule" wait_for $patience kept_by login-sessions :8003
check "and is not found" finds_nothing
check "PostgreSQL still answers" pg_isready
finish
