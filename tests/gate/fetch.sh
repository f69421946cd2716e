#!/usr/bin/env bash
# Fetches what tests/gate/suite.sh needs beyond Debian's installed packages, and prints its folder.
set -euo pipefail

cache=${XDG_CACHE_HOME:-$HOME/.cache}/orphand/gate
mkdir -p "$cache"

# Usage: fetch FOLDER PROGRAM PACKAGE
fetch() {
  [[ -x $cache/$1/bin/$2 ]] && return
  if ! command -v micromamba > /dev/null; then
    echo "fetch.sh: install micromamba, so that $3 can be fetched from conda-forge" >&2
    exit 1
  fi
  micromamba create --quiet --yes --prefix "$cache/$1" --override-channels \
    --channel conda-forge "$3" >&2
}
fetch node npm nodejs=22
fetch tofu tofu opentofu

# Docker's default seccomp profile. Installing its package would bring some 200 others.
if [[ ! -f $cache/seccomp.json ]]; then
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch"
  apt-get -qq -o APT::Sandbox::User="$(id -un)" download golang-github-docker-docker-dev >&2
  dpkg-deb --fsys-tarfile ./*.deb | tar -xO --wildcards '*/seccomp/default.json' > seccomp.json
  mv seccomp.json "$cache"
fi
echo "$cache"
