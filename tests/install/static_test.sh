#!/usr/bin/env bash
# Uses the programs of `make static` as an ordinary user, in a root that has only BusyBox. With no C
# library there at all, they cannot depend on which one a distribution has.
# Usage: tests/install/static_test.sh STATIC_DIR   (as root; make test-static)
set -uo pipefail

if [[ $1 != --inside ]]; then
  exec unshare --pid --fork --mount-proc --kill-child --net "$0" --inside "$(realpath "$1")"
fi
if (($$ != 1)); then
  echo "refusing to start orphand outside a PID namespace of its own" >&2
  exit 2
fi

root=/run/root passed=0 failed=0
mount -t tmpfs run /run && mkdir -p $root/{bin,dev,proc,tmp,home} && cd $root || exit 1
cp -r "$2" "home/my tools" && cp /bin/busybox bin && chroot . /bin/busybox --install -s /bin &&
  ln -s "/home/my tools/"orphan{d,ctl} bin && chown 1000 home && chmod 1777 tmp &&
  mount --rbind /dev dev && mount -t proc proc proc || exit 1

as_user() { env -i /usr/sbin/chroot --userspec=1000:1000 $root /bin/env HOME=/home PATH=/bin "$@"; }
alive() { [[ -e /proc/$(<"$root/tmp/$1") ]]; }
# shellcheck disable=SC2317 # check calls it.
gone() { [[ -s $root/tmp/$1 ]] && ! alive "$1"; }

# Usage: check NAME COMMAND [ARG...]
# Repeats the command for up to a minute.
check() {
  local deadline=$((SECONDS + 60))
  until "${@:2}" &>/run/said; do
    if ((SECONDS >= deadline)); then
      echo "FAIL $1: $(cat /run/said /run/log)"
      failed=$((failed + 1))
      return
    fi
    sleep 0.2
  done
  echo "ok   $1"
  passed=$((passed + 1))
}

# shellcheck disable=SC2016 # The inner shell expands it.
as_user orphanctl run --wait -- sh -c 'sleep 900 & echo $! >/tmp/leaked
  ORPHAND_KEEP=1 /bin/sleep 900 & echo $! >/tmp/kept; sleep 1' &>/run/log
check "orphanctl run reaps a leftover" gone leaked
check "and respects an opt-out" alive kept

as_user orphand --user --wind-down 1s &>/run/log &
check "orphand --user starts, and orphanctl finds it" as_user orphanctl status
# shellcheck disable=SC2016
as_user sh -c '{ /bin/sleep 900 & echo $! >/tmp/abandoned
  ORPHAND_KEEP=1 /bin/sleep 900 & echo $! >/tmp/wanted; sleep 5; } 2>&1 | true'
check "it reaps what a launcher left on a dead pipe" gone abandoned
check "but not what opted out" alive wanted

echo "$passed passed, $failed failed"
((failed == 0))
