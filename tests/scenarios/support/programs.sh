# shellcheck shell=sh
# shellcheck disable=SC2034,SC2154  # Variables are shared with lib.sh and the scenarios.
# How to set up the programs that several scenarios use.

# Usage: play_plugin_host MODE
play_plugin_host() {
  launch go-plugin "$1" &
  await has_lines 1 plugin.pid
  subject plugin leak "$(cat plugin.pid)"
  : > fail
  must_fail $!
}

# Usage: play_pool START_METHOD
play_pool() {
  launch python3 "$support/pool.py" "$1" &
  await has_lines 2 workers
  # shellcheck disable=SC2046  # One pid a word.
  subject worker leak $(cat workers)
  : > fail
  must_fail $!
}

# Usage: configure_nginx [DIRECTIVES]. With directives, it serves the current directory.
configure_nginx() {
  echo 'pid nginx.pid; error_log error.log; worker_processes 2; events {}' > nginx.conf
  [ $# -gt 0 ] || return 0
  for kind in client_body fastcgi proxy scgi uwsgi; do set -- "$1 ${kind}_temp_path temp;"; done
  echo "http { access_log off; $1 server { listen 127.0.0.1:8000; root .; } }" >> nginx.conf
}

# Usage: await_nginx. Sets $master and $workers.
await_nginx() {
  await has_lines 1 nginx.pid
  master=$(cat nginx.pid)
  await sh -c "pgrep -c -P $master -f 'worker process' | grep -qx 2"
  workers=$(pgrep -P "$master")
}

# Starts a master with two workers. A worker that sleeps looks for its master only at half of the
# timeout, but one that is still starting would notice the master's end and leave by itself.
start_gunicorn() {
  launch gunicorn -b 127.0.0.1:8000 -w 2 --timeout 1800 -p gunicorn.pid \
    wsgiref.simple_server:demo_app 2> gunicorn.log &
  await answers
  master=$(cat gunicorn.pid)
  await has_sleeping_children 2 "$master"
}

# Starts an ssh server and writes ./ssh_config. The server sees one extra account, so that the state
# of this machine's own does not matter.
start_sshd() {
  ssh-keygen -q -t ed25519 -N '' -f key
  mkdir -p /run/sshd
  { cat /etc/passwd && echo "tester:*:0:0::$PWD:/bin/sh"; } > passwd
  printf '%s\n' 'ListenAddress 127.0.0.1:2222' "HostKey $PWD/key" "PidFile $PWD/sshd.pid" \
    "AuthorizedKeysFile $PWD/key.pub" 'StrictModes no' > sshd_config
  unshare --mount sh -c 'mount --bind passwd /etc/passwd && exec /usr/sbin/sshd -f sshd_config'
  await has_lines 1 sshd.pid
  printf '%s\n' 'HostName 127.0.0.1' 'Port 2222' 'User tester' "IdentityFile $PWD/key" \
    "UserKnownHostsFile $PWD/known_hosts" 'StrictHostKeyChecking accept-new' 'BatchMode yes' \
    'KexAlgorithms curve25519-sha256' > ssh_config
}

# Puts PostgreSQL on PATH and sets $as_nobody, since the server refuses to run as root.
use_postgres() {
  PATH=$(printf '%s:' /usr/lib/postgresql/*/bin)$PATH
  as_nobody='setpriv --reuid 65534 --regid 65534 --clear-groups'
  export PGDATA="$PWD/cluster" PGHOST=127.0.0.1 PGUSER=nobody PGDATABASE=postgres
}

make_cluster() {
  $as_nobody initdb --no-sync --auth trust > initdb.log
  echo "unix_socket_directories = '$PGDATA'" >> "$PGDATA/postgresql.conf"
}

headless='"args": ["--headless", "--no-sandbox"]'

# Usage: open_browser OPTIONS. Opens one through the chromedriver on port 9515.
open_browser() {
  await listens 9515
  curl -fsS -m 120 -o session.json http://127.0.0.1:9515/session \
    -d "{\"capabilities\": {\"alwaysMatch\": {\"goog:chromeOptions\": {$1}}}}"
}
