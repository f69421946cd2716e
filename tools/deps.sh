#!/usr/bin/env bash
# Installs what is missing of the named lists in tools/packages/, with sudo where needed.
# Usage: tools/deps.sh [LIST...]   (default: build)
set -euo pipefail

lists=$(dirname "$0")/packages
missing=()

# A package may also be provided by another: some vendors' nodejs contains npm, and conflicts with it.
installed_names() {
  dpkg-query -W -f '${db:Status-Status} ${Package}, ${Provides}\n' | sed -n 's/^installed //p' |
    tr , '\n' | awk '{ print $1 }'
}

for name in "${@:-build}"; do
  if [[ ! -f $lists/$name.txt ]]; then
    echo "deps.sh: no package list '$name' in $lists" >&2
    exit 2
  fi
  if ! command -v apt-get > /dev/null; then
    echo "deps.sh: not a Debian system; install the equivalents of $lists/$name.txt" >&2
    continue
  fi
  : "${installed:=$(installed_names)}"
  while read -r package _; do
    [[ -z $package || $package == \#* ]] && continue
    grep -qxF "$package" <<< "$installed" || missing+=("$package")
  done < "$lists/$name.txt"
done
((${#missing[@]})) || exit 0

as_root=()
((EUID == 0)) || as_root=(sudo)
echo "Installing: ${missing[*]}"

# The tests run their own nginx and sshd. Installing those must not start a server on this host.
policy=/usr/sbin/policy-rc.d
if [[ ! -e $policy ]]; then
  trap '"${as_root[@]}" rm -f "$policy"' EXIT
  printf '#!/bin/sh\nexit 101\n' | "${as_root[@]}" tee "$policy" > /dev/null
  "${as_root[@]}" chmod +x "$policy"
fi

apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
"${apt[@]}" update
"${apt[@]}" install --no-install-recommends "${missing[@]}" > /dev/null

# Nor may they start at the next boot.
for package in "${missing[@]}"; do
  case $package in
    nginx-light) unit=nginx.service ;;
    openssh-server) unit=ssh.service ;;
    postgresql) unit=postgresql.service ;;
    redis-server) unit=redis-server.service ;;
    prometheus) unit=prometheus.service ;;
    *) continue ;;
  esac
  if [[ -d /run/systemd/system ]] && ! systemctl is-active --quiet "$unit"; then
    "${as_root[@]}" systemctl disable --quiet "$unit"
  fi
done
