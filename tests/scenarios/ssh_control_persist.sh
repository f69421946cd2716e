#!/bin/sh
# The ssh command that opened a shared connection fails. The connection must stay.
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

# The server sees one extra account, so that the state of this machine's own does not matter.
start_sshd() {
  ssh-keygen -q -t ed25519 -N '' -f key
  mkdir -p /run/sshd
  { cat /etc/passwd && echo "tester:*:0:0::$PWD:/bin/sh"; } > passwd
  printf '%s\n' 'ListenAddress 127.0.0.1:2222' "HostKey $PWD/key" "PidFile $PWD/sshd.pid" \
    "AuthorizedKeysFile $PWD/key.pub" 'StrictModes no' > sshd_config
  unshare --mount sh -c 'mount --bind passwd /etc/passwd && exec /usr/sbin/sshd -f sshd_config'
  await has_lines 1 sshd.pid
}

play() {
  start_sshd
  printf '%s\n' 'HostName 127.0.0.1' 'Port 2222' 'User tester' "IdentityFile $PWD/key" \
    "UserKnownHostsFile $PWD/known_hosts" 'StrictHostKeyChecking accept-new' 'BatchMode yes' \
    'KexAlgorithms curve25519-sha256' 'ControlMaster auto' "ControlPath $PWD/master.sock" \
    'ControlPersist 900' > ssh_config
  mkfifo fail
  launch ssh -F ssh_config server ': > connected; read -r _ < fail; exit 1' &
  await test -e connected
  expect spared handed-off master "$(ssh -F ssh_config -O check server 2>&1 | tr -cd 0-9)"
  echo > fail
  must_fail $!
}

verify() { ssh -F ssh_config -O check server && ssh -F ssh_config server true; }

"${1:-play}"
