#!/bin/sh
# An editor runs a Gradle build on pipes. Gradle's daemon stays for the next one.
#
# Kind: service
# Root: succeeded
# Standard: spared
# Thorough: spared
# Runs: accuracy
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

export GRADLE_USER_HOME="$PWD/gradle" JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1

play() {
  : > build.gradle
  captured gradle --daemon --offline -q help
  subject daemon - "$(pgrep -f GradleDaemon)"
}

"${1:-play}"
