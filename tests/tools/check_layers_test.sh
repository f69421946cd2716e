#!/usr/bin/env bash
# Gives tools/check-layers small trees that keep its rules, and trees that break them.
set -euo pipefail

checker=$(realpath "$(dirname "$0")/../../tools/check-layers")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
passed=0 failed=0

# Usage: add FILE TEXT
add() {
  mkdir -p src "$(dirname "$1")"
  echo "$2" >"$1"
}

# Usage: add_object FILE CLASS
# Adds a source that calls that class's `send`, and compiles it.
add_object() {
  add "$1" "namespace orphan { struct $2 { void send(int); }; } void f(orphan::$2* p) { p->send(9); }"
  g++ -c "$1" -o "${1%.cpp}.o"
}

# Usage: expect NAME COMPLAINT [OBJECT...]
# Checks the tree and then empties it. With an empty COMPLAINT the tree must pass.
expect() {
  local output status=0
  output=$("$checker" . "${@:3}" 2>&1) || status=$?
  if [[ $status == $((${#2} > 0)) && $output == *"$2"* ]]; then
    passed=$((passed + 1))
  else
    echo "FAIL $1: exit $status: $output"
    failed=$((failed + 1))
  fi
  rm -rf src include
}

add src/judge/a.cpp $'#include <vector>\n#include "a.h"\n#include "orphan/judge/b.h"\n#include "orphan/sys/fd.h"'
add include/orphan/abi.h '#include <linux/types.h>'
expect "a folder includes itself and the rows above" ""
add include/orphan/model/a.h '#include "orphan/reaper/gate.h"'
expect "a back edge" "model/a.h:1: model includes reaper"
add src/kube/a.cpp '#include <orphan/containers/engine.h>'
expect "an edge within a row" "kube includes containers"
add src/sys/a.cpp '#include "../model/private.h"'
expect "a back edge by a relative path" "sys includes model"
add src/extras/a.cpp ''
expect "a folder in no row" "extras is in no row"

add src/sys/pidfd.cpp 'syscall(SYS_pidfd_send_signal);'
add src/reaper/a.cpp '// The gate calls pidfd_send_signal.'
expect "sys/pidfd makes the system call" ""
add src/reaper/a.cpp 'syscall(SYS_pidfd_send_signal);'
expect "another file makes it" "reaper/a.cpp:1: only src/reaper/gate.cpp"
for call in '::kill(pid, 9);' 'if (kill (pid, 9)) {}' 'auto* send = &::killpg;' 'tgkill(1, 1, 9);' \
  'syscall(SYS_kill, pid, 9);' 'log("http://a"); ::sigqueue(pid, 9, {});' 'put("cgroup.kill", "1");'; do
  add src/reaper/gate.cpp ''
  add src/programs/orphanctl/clean.cpp "$call"
  expect "a signal by $call" "clean.cpp:1: only src/reaper/gate.cpp"
done
add src/reaper/gate.cpp '::kill(pid, 9);'
expect "not even the gate signals by pid" "gate.cpp:1: only"
add src/view/a.cpp 'say("use kill(1)"); victim.kill(); Plan::kill(); skill(); // kill(2)'
add src/programs/orphanctl/wrapper.cpp '::kill(child, 15);'
expect "words, methods, and a signal to one's own child" ""
add_object src/reaper/gate.cpp PidFd
add_object src/control/server.cpp Socket
expect "the gate signals, and a socket sends" "" src/*/*.o
add_object src/reaper/a.cpp PidFd
expect "another file signals" "src/reaper/a.o: calls PidFd::send" src/*/*.o
add_object src/reaper/gate.cpp Renamed
expect "the function has another name" "no object has PidFd::send" src/*/*.o

echo "$passed passed, $failed failed"
((failed == 0))
