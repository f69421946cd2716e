#!/usr/bin/env bash
# Builds a clone of HEAD, checks install and uninstall, deletes the clone and reaps a leak with what
# was installed. The daemon runs only in a private PID namespace, for which this uses sudo.
set -euo pipefail

fail() {
  echo "FAIL $*" >&2
  exit 1
}

# Usage: expect NAME COMMAND [ARG...]
expect() {
  "${@:2}" || fail "$1"
  echo "ok   $1"
}

eventually() {
  local deadline=$((SECONDS + 30))
  until "$@" &>/dev/null; do
    ((SECONDS < deadline)) || return 1
    sleep 0.1
  done
}

alive() { [[ -e /proc/$1 && $(<"/proc/$1/stat") != *') Z '* ]]; }
gone() { ! alive "$1"; }
has_no_files() { [[ -z $(find "$1" -type f) ]]; }
in_history() { orphanctl history --json | grep -qE "\"state\": ?\"$1\""; }

# Usage: leave STATUS
# Runs a program that starts a helper and exits with STATUS. Prints the helper's pid.
leave() {
  perl -e '$pid = fork or do { open STDOUT, ">/dev/null"; exec "sleep", 120 };
    print $pid; exit shift' "$1" || true
}

# Runs as PID 1 of the private namespace.
use_installation() {
  local prefix=$1 config=$1/etc/orphand/orphand.toml reported wanted leaked
  (($$ == 1)) || fail "refusing to start orphand outside a PID namespace of its own"
  mount -t tmpfs run /run
  mount -t bpf bpf /sys/fs/bpf
  PATH=$prefix/bin:$PATH
  orphand --config "$config" --state-dir /run/state &
  expect "the daemon starts" eventually orphanctl status

  reported=$(leave 1)
  expect "as installed, it reports a leak" eventually in_history would-reap
  sed -i 's/^dry_run = true/dry_run = false/' "$config"
  orphanctl reload
  wanted=$(leave 0)
  leaked=$(leave 1)
  expect "once it enforces, it reaps a leak" eventually gone "$leaked"
  expect "the reap is in the history" eventually in_history reaped
  expect "a successful program's child is left alone" alive "$wanted"
  expect "the dry run's leak is left alone" alive "$reported"
}

if [[ ${1-} == --inside ]]; then
  use_installation "$2"
  exit
fi

self=$(realpath "$0")
work=$(mktemp -d -t orphand-install.XXXXXX)
trap 'rm -rf "$work"' EXIT
unset MAKEFLAGS MAKELEVEL QUICK SANITIZE BUILD DESTDIR
build() { make -s -C "$work/clone" -j"${JOBS:-$(nproc)}" "$@" >/dev/null; }

git clone --quiet "file://$(git -C "$(dirname "$self")" rev-parse --show-toplevel)" "$work/clone"
build

stage="$work/a stage"
config=$stage/etc/orphand/orphand.toml
build install DESTDIR="$stage" PREFIX=/usr
for file in bin/orphan{d,ctl} share/man/{man1/orphanctl.1,man5/orphand.toml.5,man8/orphand.8} \
  share/{bash-completion/completions/orphanctl,zsh/site-functions/_orphanctl} \
  share/fish/vendor_completions.d/orphanctl.fish; do
  expect "DESTDIR has usr/$file" test -s "$stage/usr/$file"
done
expect "the unit names the final paths" grep -qx \
  'ExecStart=/usr/bin/orphand --config /etc/orphand/orphand.toml' \
  "$stage/usr/lib/systemd/system/orphand.service"
expect "so does the user unit" grep -qx 'ExecStart=/usr/bin/orphand --user' \
  "$stage/usr/lib/systemd/user/orphand.service"
build uninstall DESTDIR="$stage" PREFIX=/usr
expect "uninstall leaves no file" has_no_files "$stage"

build install DESTDIR="$stage" PREFIX=/usr
echo '# edited' >>"$config"
build install DESTDIR="$stage" PREFIX=/usr
build uninstall DESTDIR="$stage" PREFIX=/usr
expect "an edited configuration survives install and uninstall" grep -qx '# edited' "$config"

build install PREFIX="$work/prefix"
rm -rf "$work/clone"
as_root=()
((EUID == 0)) || as_root=(sudo)
"${as_root[@]}" unshare --pid --fork --mount-proc --kill-child "$self" --inside "$work/prefix"
