#!/bin/bash
# Installs the package in a guest with systemd and takes the unit, as shipped, through its life.
# Usage: tests/vm/systemd_test.sh PACKAGE LAST_RELEASES_PACKAGE   (make test-systemd)
# shellcheck disable=SC2317 # check and wait_for call the functions.
set -u
# shellcheck source=tests/vm/lib.sh
source "$(dirname "$0")/lib.sh"

package=$(realpath "$1") released=$(realpath "$2")
readonly package released config=/etc/orphand/orphand.toml work=/run/leaks patience=60
cd / || exit

alive() { [[ -e /proc/$1 && $(<"/proc/$1/stat") != *') Z '* ]]; }
gone() { ! alive "$1"; }
as_user() { setpriv --reuid=tester --regid=tester --clear-groups "$@"; }
property() { systemctl show --value -p "$1" orphand; }
status_has() { orphanctl status --json | json_has "$1"; }
replaced() { [[ $(property MainPID) != "$1" ]] && systemctl is-active --quiet orphand; }
count_links() { bpftool link show | grep -c '^[0-9]'; }
links_are() { [[ $(count_links) == "$1" ]]; }
# Usage: reported list|history PID CONDITION
reported() { orphanctl "$1" --json | json_has ".orphans | any(.pid == $2 and $3)"; }
# Usage: logged PID CONDITION
logged() {
  journalctl -u orphand -o json "ORPHAND_PID=$1" | jq -es "length == 1 and (.[0] | $2)" >/dev/null
}

# `launcher FILE [COMMAND...]` starts COMMAND, or else a coprocess in a session of its own, writes
# the child's pid to FILE, and fails once FILE.hold is absent.
write_launcher() {
  mkdir -m 777 $work
  cat >$work/launcher <<'PYTHON'
#!/usr/bin/python3 -S
import os, subprocess, sys, time
name = sys.argv[1]
child = subprocess.Popen(sys.argv[2:] or ["sleep", "900"], stdin=subprocess.PIPE,
                         stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                         start_new_session=len(sys.argv) == 2)
with open(name, "w") as file:
    file.write(str(child.pid))
while os.path.exists(name + ".hold"):
    time.sleep(0.1)
os._exit(3)
PYTHON
  chmod 755 $work/launcher
}

# Usage: leak NAME [COMMAND...]
# Prints the pid of what an unprivileged user's launcher left.
leak() {
  as_user "$work/launcher" "$work/$1" "${@:2}"
  cat "$work/$1"
}

# Usage: hold NAME, later release NAME
hold() {
  touch "$work/$1.hold"
  as_user "$work/launcher" "$work/$1" &
  holder=$!
  wait_for "$patience" test -s "$work/$1"
}
release() {
  rm "$work/$1.hold"
  wait "$holder"
}

test_installation() {
  dpkg -i "$package" || abort "the package does not install"
  check "installing does not start the service" equals inactive "$(property ActiveState)"
  check "nor enable it" equals disabled "$(property UnitFileState)"
  check "the configuration is a conffile" grep -qx "$config" /var/lib/dpkg/info/orphand.conffiles
  check "systemd finds no fault in the unit" \
    equals '' "$(systemd-analyze verify --man=no orphand.service 2>&1)"
  systemd-analyze security orphand | tail -n 1
  check "its exposure is 3.0 or lower" \
    bash -c 'systemd-analyze security --threshold=30 orphand >/dev/null'
}

test_dry_run() {
  if ! systemctl enable --now orphand; then
    journalctl --no-pager -n 30 -u orphand
    abort "the service does not start"
  fi
  check "it is tracking, pinned and in dry run once started" \
    status_has '.mode == "dry-run" and .pinned'
  backlog=$(leak dry)
  check "a dry run records a leak" \
    wait_for "$patience" reported history "$backlog" '.state == "would-reap"'
}

test_reload() {
  echo 'linger = "soon"' >/etc/orphand/conf.d/bad.toml
  check "reloading a bad file fails" not systemctl reload orphand
  check "and leaves the daemon as it was" status_has '.mode == "dry-run" and .reload_error'
  rm /etc/orphand/conf.d/bad.toml
  sed -i 's/^dry_run = true/dry_run = false/; s/^#metrics_listen/metrics_listen/' "$config"
  check "reloading a good one succeeds" systemctl reload orphand
  check "and ends the dry run" status_has '.mode == "enforce"'
}

test_reaping() {
  local pid
  pid=$(leak coprocess)
  check "a user's leaked coprocess is reaped" wait_for "$patience" gone "$pid"
  check "the history has it" \
    wait_for "$patience" reported history "$pid" '.state == "reaped" and .reason == "coprocess"'
  check "the journal has one entry for it, with fields" wait_for "$patience" logged "$pid" \
    '.ORPHAND_EVENT == "reap" and .ORPHAND_UID == "1000" and .ORPHAND_REASON == "coprocess" and
     .ORPHAND_ROOT_EXIT_CODE == "3" and .ORPHAND_COMMAND == "sleep 900" and .PRIORITY == "6"'
  check "the user can ask the daemon" as_user sh -c 'orphanctl history | grep -q sleep'

  pid=$(leak secret env API_TOKEN=hunter2 sleep 900)
  check "a leak with a secret is reaped" wait_for "$patience" logged "$pid" \
    '.ORPHAND_ROOT_COMMAND | contains("API_TOKEN=***")'
  check "the secret is stored nowhere" \
    not grep -rq hunter2 /var/lib/orphand <(journalctl -u orphand -o export)
}

# From systemd 258 on, only its owner may write to a terminal.
test_notice() {
  check "the notice of a reap reaches a terminal of mode 0600" \
    as_user timeout "$patience" python3 -S - "$work" <<'PYTHON'
import os, pty, sys
pid, terminal = pty.fork()
if pid == 0:
    os.fchmod(0, 0o600)
    os.execlp("sh", "sh", "-c", "$0/launcher $0/noticed sleep 900; read line", sys.argv[1])
screen = b""
while b"orphand: reaping sleep" not in screen:
    screen += os.read(terminal, 4096)
os.write(terminal, b"\n")
os.wait()
PYTHON
}

test_user_unit() {
  local user=(as_user env HOME=/home/tester XDG_RUNTIME_DIR=/run/user/1000)
  systemctl stop orphand
  systemctl start user@1000 || abort "the user's systemd does not start"
  check "the user unit is not enabled" not "${user[@]}" systemctl --user --quiet is-enabled orphand
  check "it starts" "${user[@]}" systemctl --user start orphand
  check "and reloads" "${user[@]}" systemctl --user reload orphand
  check "and orphanctl finds that daemon" wait_for "$patience" "${user[@]}" orphanctl status
  systemctl stop user@1000
  systemctl start orphand
}

test_sparing() {
  local pid
  systemd-run --quiet --unit=failing -p KillMode=process "$work/launcher" "$work/service" sleep 900
  wait_for "$patience" test -s "$work/service"
  pid=$(<"$work/service")
  check "a KillMode=process service's child is spared" \
    wait_for "$patience" reported list "$pid" '.state == "spared" and .reason == "supervised"'
  spared+=("$pid")

  touch "$work/scope.hold"
  "$work/launcher" "$work/scope" systemd-run --quiet --scope --unit=job sleep 900 &
  holder=$!
  wait_for "$patience" systemctl is-active job.scope
  release scope
  pid=$(<"$work/scope")
  check "a systemd-run --scope job is spared" \
    wait_for "$patience" reported list "$pid" '.state == "spared" and .reason == "other-cgroup"'
  spared+=("$pid")

  # So far into the environment that the daemon has to read it from /proc.
  pid=$(leak kept env "PADDING=$(printf '%0100000d' 0)" ORPHAND_KEEP=1 sleep 900)
  check "ORPHAND_KEEP=1 in a user's large environment is seen" \
    wait_for "$patience" reported list "$pid" '.state == "spared" and .reason == "opt-out"'
  spared+=("$pid")
}

test_restarts() {
  local daemon
  hold restarted
  systemctl restart orphand
  release restarted
  check "what began before a restart is reaped after it" \
    wait_for "$patience" gone "$(<"$work/restarted")"
  check "metrics are served" grep -q ^orphand_reaped <<<"$(curl -fsS 127.0.0.1:9753/metrics)"

  systemctl stop orphand
  leak missed >/dev/null
  check "a stopped daemon reaps nothing" alive "$(<"$work/missed")"
  systemctl start orphand
  check "a failure that it missed is handled on its return" \
    wait_for "$patience" gone "$(<"$work/missed")"

  daemon=$(property MainPID)
  kill -KILL "$daemon"
  check "systemd restarts it after a crash" wait_for "$patience" replaced "$daemon"
}

test_full_disk() {
  local pid state=/var/lib/orphand
  systemctl stop orphand
  mount -t tmpfs -o size=2m,mode=700 small "$state"
  cat /dev/zero >"$state/filler" 2>/dev/null
  check "it starts on a full disk" systemctl start orphand
  pid=$(leak full)
  check "and reaps" wait_for "$patience" gone "$pid"
  check "and counts the failed writes" status_has '.history_write_errors > 0'
  rm "$state/filler"
  check "the record is written once there is room" \
    wait_for "$patience" reported history "$pid" '.state == "reaped"'
  systemctl stop orphand
  umount "$state"
  systemctl start orphand
}

test_watchdog() {
  local fed
  fed=$(property WatchdogTimestampMonotonic)
  fed_again() { (($(property WatchdogTimestampMonotonic) > fed)); }
  check "the watchdog is set" equals 1min "$(property WatchdogUSec)"
  check "and fed" wait_for "$patience" fed_again
}

test_upgrade() {
  local daemon
  daemon=$(property MainPID)
  hold upgraded
  dpkg -i "$package"
  check "an upgrade restarts the running service" replaced "$daemon"
  check "and keeps the configuration" status_has '.mode == "enforce"'
  release upgraded
  check "and the lineage" wait_for "$patience" gone "$(<"$work/upgraded")"

  daemon=$(property MainPID)
  printf '#!/bin/sh\nexit 101\n' | install /dev/stdin /usr/sbin/policy-rc.d
  dpkg -i "$package"
  rm /usr/sbin/policy-rc.d
  check "an upgrade leaves it running if policy-rc.d says so" equals "$daemon" "$(property MainPID)"
}

test_removal() {
  check "programs are attached before the removal" not links_are "$links_before"
  dpkg -r orphand
  check "removal stops the service" not pgrep -x orphand
  check "and disables it" not test -L /etc/systemd/system/multi-user.target.wants/orphand.service
  check "no pin is left" not test -e /sys/fs/bpf/orphand
  check "no program stays attached" wait_for $patience links_are "$links_before"
  check "the history is kept" test -s /var/lib/orphand/history-000001.jsonl
  echo 'linger = "2s"' | install -D /dev/stdin /etc/orphand/conf.d/local.toml
  dpkg -P orphand
  check "purging leaves nothing" not test -e /var/lib/orphand -o -e /etc/orphand -o -e /run/orphand
}

test_upgrade_from_the_last_release() {
  local daemon reaped kept
  dpkg -i "$released" || abort "the last release's package does not install"
  sed -i 's/^dry_run = true/dry_run = false/' "$config"
  systemctl enable --now orphand || abort "the last release does not start"
  reaped=$(leak old-reaped)
  wait_for "$patience" reported history "$reaped" '.state == "reaped"'
  hold old-kept
  kept=$(<"$work/old-kept")
  orphanctl keep "$kept"
  orphanctl pause 1h
  daemon=$(property MainPID)

  dpkg -i --force-confold "$package"
  check "an upgrade from the last release restarts the service" replaced "$daemon"
  check "which stays enabled" equals enabled "$(property UnitFileState)"
  check "it keeps the history" reported history "$reaped" '.state == "reaped"'
  check "and the pause" status_has '.mode == "paused"'
  orphanctl resume
  check "and the mode" status_has '.mode == "enforce"'
  release old-kept
  check "and a keep" wait_for "$patience" reported list "$kept" '.reason == "opt-out"'
  reaped=$(leak new-reaped)
  check "and it reaps what nobody kept" wait_for "$patience" gone "$reaped"
}

spared=()
links_before=$(count_links)
write_launcher
for step in installation dry_run reload reaping notice sparing restarts full_disk watchdog \
  upgrade user_unit; do
  note "$step"
  "test_$step"
done
check "the dry run's leak was never reaped" alive "$backlog"
for pid in "${spared[@]}"; do check "spared process $pid still runs" alive "$pid"; done
test_removal
test_upgrade_from_the_last_release
((checks_failed == 0)) || journalctl --no-pager -u orphand
finish
