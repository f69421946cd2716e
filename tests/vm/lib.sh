# shellcheck shell=bash
# Helpers for job scripts that tools/guest/run starts. A job sources this, makes its checks and
# ends with `finish`. Deadlines are in seconds; make them generous, as emulation is slow.

# Jobs start system daemons and kill processes, which is safe only in a throw-away machine.
if [[ ${ORPHAND_GUEST-} != 1 ]]; then
  echo "$0 runs only in a guest: tools/guest/run [OPTION...] -- $0" >&2
  exit 2
fi

checks_passed=0 checks_failed=0

# Usage: note MESSAGE...
# Reports progress, with the seconds since boot.
note() {
  local uptime
  read -r uptime _ </proc/uptime
  echo "[${uptime%.*} s] $*"
}

# Usage: abort MESSAGE...
# Ends the job as a failure, for set-up without which the checks mean nothing.
abort() {
  echo "FAIL $*"
  checks_failed=$((checks_failed + 1))
  finish
}

# Usage: wait_for SECONDS COMMAND [ARG...]
# Repeats COMMAND, silently, until it succeeds. At the deadline it shows the last output and fails.
# The pauses lengthen, because each try takes the one CPU from what is being waited for.
wait_for() {
  local limit=$1 start=$SECONDS tenths=1 output
  shift
  output=$(mktemp)
  until "$@" &>"$output"; do
    if ((SECONDS - start >= limit)); then
      echo "not true after $limit s: $*" >&2
      tail -n 20 "$output" >&2
      rm -f "$output"
      return 1
    fi
    sleep "$((tenths / 10)).$((tenths % 10))"
    tenths=$((tenths < 10 ? tenths * 2 : 20))
  done
  rm -f "$output"
}

# Usage: check NAME COMMAND [ARG...]
# Counts a pass if COMMAND succeeds and a failure if not. The job goes on either way.
check() {
  if "${@:2}"; then
    echo "ok   $1"
    checks_passed=$((checks_passed + 1))
  else
    echo "FAIL $1"
    checks_failed=$((checks_failed + 1))
  fi
}

# Usage: not COMMAND [ARG...]
# Succeeds if COMMAND ran and failed; a command that does not exist proves nothing.
not() {
  local status=0
  "$@" || status=$?
  ((status != 0 && status != 126 && status != 127))
}

# Usage: equals EXPECTED ACTUAL
equals() {
  [[ $1 == "$2" ]] && return
  printf 'expected: %s\n  actual: %s\n' "$1" "$2" >&2
  return 1
}

# Prints the totals and exits: with 0 only if something was checked and nothing failed.
finish() {
  echo "$checks_passed passed, $checks_failed failed"
  exit $((checks_failed > 0 || checks_passed == 0))
}

# Usage: COMMAND | json_has CONDITION
# A plain `jq -e` before 1.7 succeeds when COMMAND prints nothing.
json_has() { jq --exit-status --null-input "input | $1" >/dev/null; }

# Usage: make_busybox_tree DIR
# Fills DIR with the root file system of a container that has only busybox.
make_busybox_tree() {
  install -D /bin/busybox "$1/bin/busybox" &&
    mkdir -m 1777 "$1/tmp" &&
    chmod 755 "$1" &&
    chroot "$1" /bin/busybox --install -s /bin
}

# Starts Docker in a systemd guest and gives it the image `busybox`.
start_docker() {
  local tree
  if ! systemctl start docker; then
    journalctl --no-pager -n 30 -u docker -u containerd
    abort "dockerd does not start"
  fi
  tree=$(mktemp -d)
  make_busybox_tree "$tree" || abort "cannot make the busybox tree"
  tar -c -C "$tree" . | docker import --change 'CMD ["sh"]' - busybox >/dev/null ||
    abort "cannot import the busybox image"
  rm -rf "$tree"
}
