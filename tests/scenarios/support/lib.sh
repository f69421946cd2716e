# shellcheck shell=sh
# What the scenarios share. docs/testing.md describes their format.

support=$(dirname "$0")/support
export support

# Runs the command that is going to fail, under the tool being compared if there is one.
launch() {
  # shellcheck disable=SC2086  # The wrapper is a command with arguments.
  ${SCENARIO_WRAPPER-} "$@"
}

# Usage: expect reaped|spared REASON LABEL PID...
expect() {
  if [ $# -lt 4 ]; then
    echo "no process found for: $*" >&2
    exit 1
  fi
  outcome="$1 $2" label=$3
  shift 3
  for pid; do echo "$outcome $pid $label"; done >> outcomes
}

# Repeats a command until it succeeds, for three minutes or more.
await() {
  tries=0
  until "$@" > /dev/null 2>&1; do
    tries=$((tries + 1))
    if [ $tries -gt 900 ]; then
      echo "gave up waiting for: $*" >&2
      exit 1
    fi
    sleep 0.2
  done
}

# Usage: must_fail PID. Waits for the root, and stops the scenario if it did not fail.
must_fail() {
  if wait "$1"; then
    echo "the root was meant to fail" >&2
    exit 1
  fi
}

has_lines() { [ "$(wc -l < "$2")" -ge "$1" ]; }

# A scenario replaces this to show that what was spared still works.
verify() { :; }

# Usage: play_plugin_host MODE
play_plugin_host() {
  launch go-plugin "$1" &
  await has_lines 1 plugin.pid
  expect reaped leak plugin "$(cat plugin.pid)"
  : > fail
  must_fail $!
}

# Usage: play_pool START_METHOD
play_pool() {
  launch python3 "$support/pool.py" "$1" &
  await has_lines 2 workers
  # shellcheck disable=SC2046  # One pid a word.
  expect reaped leak worker $(cat workers)
  : > fail
  must_fail $!
}

configure_nginx() {
  echo 'pid nginx.pid; error_log error.log; worker_processes 2; events {}' > nginx.conf
}

# Usage: await_nginx. Sets $master and $workers.
await_nginx() {
  await has_lines 1 nginx.pid
  master=$(cat nginx.pid)
  await sh -c "pgrep -c -P $master -f 'worker process' | grep -qx 2"
  # shellcheck disable=SC2034  # For the caller.
  workers=$(pgrep -P "$master")
}
