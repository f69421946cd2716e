#!/bin/sh
# A build tool crashes, and leaves a Java helper that waits for ever. Its runtime has a
# timer of a minute, so it goes only after that.
#
# Kind: leak
# Root: failed
# Standard: spared
# Thorough: spared
# Runs: accuracy
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  echo 'class Helper { public static void main(String[] a) throws Exception {
    new java.io.File("ready").createNewFile(); Thread.currentThread().join(); } }' > Helper.java
  javac Helper.java
  start_root --stdio pipes java Helper
  await test -e ready
  subject java - "$child"
  end_root fail
}

"${1:-play}"
