#!/bin/bash
# What the programs do on a kernel that is too old for the daemon.
# Usage: tests/vm/old_kernel_test.sh BUILD   (make test-old-kernel)
set -u
# shellcheck source=tests/vm/lib.sh
source "$(dirname "$0")/lib.sh"

PATH=$(realpath "$1"):$PATH
cd /run || exit

timeout 60 orphand --state-dir /run/state 2>said
check "the daemon refuses to start" equals 1 $?
check "and names the kernel" grep -qF "Linux $(uname -r) is too old" said
check "doctor names it too" grep -q '^failure  *kernel' <(orphanctl doctor)
orphanctl run --wait -- sh -c 'ORPHAND_KEEP=1 sleep 900 & echo $! >kept; sleep 900 & echo $! >leaked'
check "orphanctl run --wait reaps all the same" not test -e "/proc/$(<leaked)"
check "and respects an opt-out" test -e "/proc/$(<kept)/comm"
finish
