#!/usr/bin/env bash
# Tries the static orphanctl where a CI job would run it, and has junitparser read its reports.
# Usage: suite.sh ORPHANCTL FETCHED   (as PID 1 of a new namespace; see `make test-gate`)
set -euo pipefail

if (($$ != 1)); then
  echo "suite.sh: run this through make test-gate" >&2
  exit 2
fi
here=$(dirname "$(realpath "$0")") fetched=$2
mount -t tmpfs run /run
mkdir /run/bin /run/work
cp "$1" /run/bin/orphanctl
cd /run/work
busybox ip link set lo up
export PATH=/run/bin:$fetched/node/bin:$fetched/tofu/bin:$PATH HOME=/run/work
export npm_config_update_notifier=false
unset GITHUB_ACTIONS
passed=0 failed=0

cat > test_server.py << 'END'
import os, subprocess

def test_server():
    server = subprocess.Popen("busybox httpd -f -p 3000".split(), start_new_session=True)
    if not os.environ["LEAK"]:
        server.terminate()
END
echo '{"scripts": {"test": "node test.js", "postinstall": "node test.js"}}' > package.json
cat > test.js << 'END'
const server = require("child_process").spawn("busybox", ["httpd", "-f", "-p", "3000"], {
  detached: true,
  stdio: "ignore",
});
process.env.LEAK ? server.unref() : server.kill();
END
echo 'module suite' > go.mod
cat > server_test.go << 'END'
package suite

import (
	"os"
	"os/exec"
	"testing"
)

func TestServer(t *testing.T) {
	server := exec.Command("busybox", "httpd", "-f", "-p", "3000")
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	if os.Getenv("LEAK") == "" {
		server.Process.Kill()
	}
}
END
cat > server.bats << 'END'
@test "serves" {
  busybox httpd -f -p 3000 3>&- &
  [[ $LEAK ]] || kill $!
}
END

results() {
  /usr/bin/python3 -c '
import junitparser
for suite in junitparser.JUnitXml.fromfile("leaks.xml"):
    for case in suite:
        print(case.name, [(type(r).__name__, "port 3000" in r.message) for r in case.result])'
}

# Usage: expect WHAT GOT WANTED
expect() {
  if [[ $2 == "$3" ]]; then
    echo "ok     $1"
    passed=$((passed + 1))
  else
    echo "FAILED $1: got \"$2\", not \"$3\""
    failed=$((failed + 1))
  fi
}

status_of() {
  local status=0
  "$@" > /dev/null || status=$?
  echo $status
}

port_is() {
  if busybox nc 127.0.0.1 3000 < /dev/null &> /dev/null; then echo taken; else echo free; fi
}

# Prints the gate's status, the state of the port just after it, and what its report says.
gate() {
  rm -f leaks.xml
  echo "$(status_of orphanctl run --fail-on-leak=9 --report leaks.xml -- "$@") $(port_is) $(results)"
}

readonly caught="9 free leftover 1: httpd [('Failure', True)]" clean="0 free leaves no process []"

test_ecosystems() {
  local suite words
  local -A names=(
    ["/usr/bin/python3 -m pytest -q"]=test_server.py::test_server
    ["bats server.bats"]="server.bats: test_serves"
    ["npm test"]="leftover 1: httpd"
    ["go test -count=1 -vet=off"]="go test in /run/work"
  )
  for suite in "${!names[@]}"; do
    read -ra words <<< "$suite"
    expect "$suite, leaking" "$(LEAK=1 gate "${words[@]}")" \
      "9 free ${names[$suite]} [('Failure', True)]"
    expect "$suite, clean" "$(LEAK='' gate "${words[@]}")" "$clean"
  done
  expect "npm install, whose postinstall script leaves a server" \
    "$(LEAK=1 gate npm install --offline --no-audit --no-fund)" "$caught"
}

test_gradle() {
  mkdir project
  touch project/settings.gradle
  expect "Gradle's daemon is no leak" \
    "$(status_of orphanctl run --fail-on-leak=9 -- gradle --offline -q -p project help)" 0
  expect "and it stays" "$(gradle --stop | tail -n 1)" "1 Daemon stopped"
}

# A second signal would make it quit at once, without saving its state.
test_cancelled_apply() {
  mkdir infra
  cat > infra/main.tf << 'END'
resource "terraform_data" "slow" {
  provisioner "local-exec" {
    command = "trap '' TERM; touch started; sleep 3"
  }
}
END
  setsid orphanctl run --wait -- sh -c 'tofu -chdir=infra apply -auto-approve -no-color; :' \
    &> apply.log &
  local job=$!
  timeout 60 sh -c 'until [ -e infra/started ]; do sleep .1; done'
  kill -TERM -- "-$job"
  wait "$job" || true
  expect "OpenTofu gets one signal when its job is cancelled" \
    "$(grep -c 'Interrupt received' apply.log) $(grep -c 'Two interrupts' apply.log)" "1 0"
  expect "and has saved its state when run returns" \
    "$(tofu -chdir=infra state list)" terraform_data.slow
}

# tini and dumb-init turn death by a signal into an exit status, and tini does not stop with its job.
test_terminal() {
  local play=(timeout 20 /usr/bin/python3 "$here/../e2e/job_control.py") bare
  bare=$("${play[@]}" env)
  expect "on a terminal with no wrapper" "${bare//$'\n'/, }" \
    "stopped by SIGTSTP, read hello, SIGINT came 1 time, ended by SIGQUIT"
  expect "on a terminal" "$("${play[@]}" orphanctl run --wait --)" "$bare"
  expect "on a terminal, inside itself" \
    "$("${play[@]}" orphanctl run --wait -- orphanctl run --wait --)" "$bare"
  expect "beside dumb-init" "$("${play[@]}" dumb-init -- | paste -sd,)" \
    "stopped by SIGSTOP,read hello,SIGINT came 1 time,exit 131"
  expect "beside tini" "$(NO_SUSPEND=1 "${play[@]}" tini -s -- | paste -sd,)" \
    "read hello,SIGINT came 1 time,exit 131"
}

# As `docker run --user 1000 --cap-drop ALL` starts it.
test_container() {
  cp "$here/confine.py" "$fetched/seccomp.json" /run/bin
  mkdir -m 777 shared
  local container=(unshare --pid --fork --mount-proc --wd shared
    setpriv --reuid 1000 --regid 1000 --clear-groups --bounding-set -all
    /usr/bin/python3 /run/bin/confine.py /run/bin/seccomp.json)
  expect "the seccomp profile is in force" \
    "$(status_of "${container[@]}" setarch --addr-compat-layout true 2> /dev/null)" 1
  local init words status
  for init in env "tini --" "dumb-init --"; do
    read -ra words <<< "$init"
    status=$(status_of "${container[@]}" "${words[@]}" orphanctl run --fail-on-leak=9 \
      --report leaks.xml -- env -i busybox httpd -p 3000)
    expect "as a user under Docker's seccomp profile, started by $init" \
      "$status $(port_is) $(cd shared && results && rm leaks.xml)" "$caught"
  done
}

# Like Alpine's, this root has no glibc. Its nsswitch.conf names only a module, which is missing.
test_bare_root() {
  mkdir -p root/{proc,dev,etc}
  touch root/dev/null
  echo 'builder:x:0:0::/:/busybox' > root/etc/passwd
  echo 'builders:x:50:builder' > root/etc/group
  printf '%s: sss\n' passwd group > root/etc/nsswitch.conf
  cp /run/bin/orphanctl "$(command -v busybox)" root
  printf '[[rule]]\n%s\nprocess = "*sleep %s"\naction = "keep"\n' \
    'group = "builders"' 97 'user = "builder"' 98 > root/rules.toml
  expect "as PID 1 of a root with no libc" "$(status_of unshare --pid --fork --mount-proc \
    --root=root /orphanctl run --fail-on-leak=9 --config /rules.toml --report /leaks.json -- \
    /busybox sh -c '/busybox sleep 97 & /busybox sleep 98 & /busybox sleep 99 &')" 9
  expect "where a rule can name a group or a user" "$(/usr/bin/python3 -c '
import json
for orphan in sorted(json.load(open("root/leaks.json"))["orphans"], key=lambda o: o["command"]):
    print(orphan["command"][-1], orphan["state"], end="; ")')" \
    "97 spared; 98 spared; 99 reaped; "
}

test_ecosystems
test_gradle
test_cancelled_apply
test_terminal
test_container
test_bare_root
echo "$passed passed, $failed failed"
((failed == 0))
