# shellcheck shell=sh
# shellcheck disable=SC2034  # Variables are set for the scenarios.
# What the scenarios share. docs/accuracy.md describes their format.

support=$(dirname "$0")/support
seconds=${SCENARIO_SECONDS:-30} # How long a job takes.
export support seconds

# Runs the root, under the tool being compared if there is one. A root that is started with `&`
# would otherwise inherit an ignored SIGINT.
launch() {
  # shellcheck disable=SC2086  # The wrapper is a command with arguments.
  env --default-signal ${SCENARIO_WRAPPER-} "$@"
}

# Usage: subject LABEL REASON PID... Names what the scenario is about. REASON may be "-".
subject() {
  if [ $# -lt 3 ]; then
    echo "no process found for: $*" >&2
    exit 1
  fi
  label=$1 reason=$2
  shift 2
  for pid; do echo "$pid $label $reason"; done >> subjects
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
has_children() { [ "$(pgrep -c -P "$2")" -ge "$1" ]; }
has_sleeping_children() { [ "$(pgrep -c -r S -P "$2")" -ge "$1" ]; }
has_ended() { ! grep -qs '^State:.[^ZX]' "/proc/$1/status"; }
listens() { grep -qi ":$(printf %04x "$1") 0*:0000 0A" /proc/net/tcp /proc/net/tcp6; }

# Usage: start_root [OPTION...] COMMAND... Runs root.py, and sets $root and $child.
start_root() {
  launch python3 -S "$support/root.py" "$@" &
  launched=$!
  await_root
}

await_root() {
  await has_lines 1 started
  read -r root child < started
  rm started
}

# Usage: end_root fail|succeed|SIGNAL
end_root() {
  case $1 in
    fail) kill -USR1 "$root" ;;
    succeed) kill -USR2 "$root" ;;
    *) kill "-$1" "$root" ;;
  esac
  wait "$launched" || :
}

# Usage: captured COMMAND... Runs a command to its end as an editor or an agent does: on pipes that
# are closed afterwards.
captured() {
  launch python3 -Sc 'import subprocess, sys
pipe = subprocess.PIPE
sys.exit(subprocess.Popen(sys.argv[1:], stdin=pipe, stdout=pipe, stderr=pipe).wait())' "$@"
}

# Usage: make_data KIB. Writes ./data, with that much for each second of a job.
make_data() { head -c $(($1 * 1024 * seconds)) /dev/urandom > data; }

# A web server that is no part of the root's session.
serve_outside() {
  python3 -S "$support/web.py" 8000 > web.log 2>&1 &
  await listens 8000
}

# Usage: keep_requesting INTERVAL. A client that is no part of the root's session.
keep_requesting() {
  while sleep "$1"; do answers 8000 || :; done > client.log 2>&1 &
}

# Usage: answers [PORT [PATH]]
answers() { curl -fsS -m 20 -o /dev/null "http://127.0.0.1:${1:-8000}/${2-}"; }

# Waits until a job's processes have ended, so that its output can be checked.
await_job() {
  while read -r pid _; do await has_ended "$pid"; done < subjects
}

# A scenario replaces this to show that what was wanted still works, or did all of its work.
verify() { :; }
