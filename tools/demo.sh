#!/usr/bin/env bash
# Shows a leak without orphand and with it, and fails if either goes otherwise. The daemon runs in
# a PID namespace of its own, where it cannot see the rest of this machine.
# Usage: tools/demo.sh [BUILD_DIR]   (as root; `make demo` does it all)
set -euo pipefail

die() {
  echo "demo: $1" >&2
  exit 1
}

if [[ ${1-} != --inside ]]; then
  ((EUID == 0)) || die "namespaces and BPF need root; run 'make demo'"
  build=$(realpath "${1:-build/quick}")
  [[ -x $build/orphand ]] || die "no orphand in $build; run 'make demo'"
  # An inherited ORPHAND_KEEP or ignored SIGHUP would change the verdicts.
  exec unshare --pid --fork --kill-child --mount-proc --net --ipc \
    env -i --default-signal PATH=/usr/sbin:/usr/bin:/sbin:/bin TERM="${TERM-dumb}" LANG=C.UTF-8 \
    bash "$0" --inside "$build" "$(readlink /proc/self/ns/pid)"
fi
[[ $$ == 1 && ${3-} == pid:* && $3 != "$(readlink /proc/self/ns/pid)" ]] ||
  die "refusing to start orphand outside a private PID namespace"
trap 'exit 130' INT TERM

step() { printf '\n== %s\n' "$1"; }

show() {
  printf '$ %s\n' "$*"
  "$@" < /dev/null
}

# Usage: await FAILURE_MESSAGE COMMAND...
await() {
  for _ in {1..600}; do
    "${@:2}" &> /dev/null && return
    sleep 0.1
  done
  cat orphand.log >&2 || true
  die "$1"
}

running() { pgrep -x "$1" > /dev/null; }
gone() { ! running "$1"; }
listed() { orphanctl list | grep "$1" > /dev/null; }

show_failing() {
  if show "$@"; then die "$1 was meant to fail"; fi
}

cd "$2"
mount -t tmpfs -o mode=755 none /run
mount -t bpf none /sys/fs/bpf
mkdir /run/demo
cp orphand orphanctl /run/demo
cd /run/demo
PATH=/run/demo:$PATH

ln -s "$(command -v sleep)" plugin-server
ln -s "$(command -v sleep)" backup
cat > cli << 'PROGRAM'
#!/usr/bin/perl
exec "plugin-server", 600 if fork == 0;
print STDERR "cli: no such workflow\n";
exit 1;
PROGRAM
cat > deploy << 'PROGRAM'
#!/bin/sh
nohup backup 600 > backup.log 2>&1 &
echo "deploy: migration failed" >&2
exit 1
PROGRAM
chmod +x cli deploy
echo 'dry_run = false' > orphand.toml
: > orphand.log

step "Without orphand, a failed program leaves its plugin running"
show_failing cli
await "the plugin did not start" running plugin-server
sleep 2
show ps -o pid,ppid,etime,args -C plugin-server || die "the plugin did not leak"
kill "$(pgrep -x plugin-server)"
await "the plugin did not end" gone plugin-server

step "With orphand, the same leak is listed and then reaped"
echo '$ orphand --linger 3s &'
orphand --linger 3s --config orphand.toml --state-dir state < /dev/null &> orphand.log &
daemon=$!
await "orphand did not start" orphanctl status
show_failing cli
await "the leak was not listed" listed plugin-server
show orphanctl list
await "the leak was not reaped" gone plugin-server
await "the reap was not recorded" sh -c 'orphanctl history | grep plugin-server'
grep plugin-server orphand.log
show orphanctl history

step "A job that was meant to stay is spared"
show_failing deploy
await "the job was not spared for nohup" listed 'backup.*spared.*nohup'
show orphanctl list
running backup || die "the job was killed"

kill "$daemon"
wait "$daemon" || die "orphand did not stop cleanly"
printf '\nThe leak was reaped and the job was spared.\n'
