#!/bin/bash
# What the daemon and `doctor` do on a kernel that was booted with lockdown=MODE.
# Usage: tests/vm/lockdown_test.sh BUILD integrity|confidentiality   (make test-lockdown)
# shellcheck disable=SC2317 # check and wait_for call the functions.
set -u
# shellcheck source=tests/vm/lib.sh
source "$(dirname "$0")/lib.sh"

PATH=$(realpath "$1"):$PATH
readonly mode=$2 patience=60
cd /run || exit

alive() { [[ -e /proc/$1 && $(<"/proc/$1/stat") != *') Z '* ]]; }
gone() { ! alive "$1"; }
doctor_rates_lockdown() {
  orphanctl doctor --json | json_has ".checks | any(.name == \"lockdown\" and .level == \"$1\")"
}

# Usage: leave [COMMAND...]
# Prints the pid of a sleep that a failed script started through COMMAND.
leave() { sh -c '"$@" sleep 900 & echo $! >pid; sleep 2; exit 1' sh "$@" >/dev/null 2>&1; cat pid; }

test_integrity() {
  local wanted leaked
  check "doctor sees no obstacle" doctor_rates_lockdown ok
  orphand --state-dir /run/state &
  check "the daemon starts" wait_for "$patience" orphanctl status
  wanted=$(leave nohup)
  leaked=$(leave)
  check "a leak is reaped" wait_for "$patience" gone "$leaked"
  check "a nohup job is left alone" alive "$wanted"
}

test_confidentiality() {
  check "doctor names the obstacle" doctor_rates_lockdown failure
  timeout "$patience" orphand --state-dir /run/state 2>said
  check "the daemon refuses to start" equals 1 $?
  cat said
  check "and gives the cure" grep -q lockdown=integrity said
  orphanctl run --wait -- sh -c 'sleep 900 & echo $! >pid'
  check "orphanctl run --wait works all the same" gone "$(<pid)"
}

grep -qF "[$mode]" /sys/kernel/security/lockdown || abort "the kernel is not in $mode mode"
"test_$mode"
finish
