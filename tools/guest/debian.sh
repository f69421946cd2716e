# shellcheck shell=bash
# Gets Debian's packages from the mirror and the proxy that this machine's apt uses.

debian_mirror() {
  # shellcheck disable=SC2016 # apt expands the field.
  apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p | grep . ||
    { echo "apt knows no mirror of Debian (run apt-get update)" >&2 && return 1; }
}

# Usage: bootstrap SUITE DIR PACKAGE...
# Installs a minimal Debian in DIR.
bootstrap() {
  local suite=$1 root=$2 mirror proxy=''
  shift 2
  ((EUID == 0)) || { echo "debootstrap needs root" >&2 && return 1; }
  mirror=$(debian_mirror) || return
  eval "$(apt-config shell proxy Acquire::http::Proxy)"
  [[ $proxy != http* ]] || local -x http_proxy=$proxy

  mkdir -p "$root/etc/dpkg/dpkg.cfg.d" "$root/etc/apt/apt.conf.d"
  echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/throw-away"
  apt-config dump Acquire::http::Proxy >"$root/etc/apt/apt.conf.d/proxy"
  # In namespaces of its own, an interrupted debootstrap leaves no mount behind.
  local apart=(unshare --mount --pid --fork --kill-child)
  "${apart[@]}" debootstrap --variant=minbase "$suite" "$root" "$mirror" || return
  # This keeps the packages from starting their services.
  printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"
  "${apart[@]}" --mount-proc="$root/proc" chroot "$root" env DEBIAN_FRONTEND=noninteractive LC_ALL=C \
    sh -c 'apt-get update && apt-get install --yes --no-install-recommends "$@"' sh "$@" || return
  rm "$root/usr/sbin/policy-rc.d"
}

# Usage: point_apt_at SUITE ARCHITECTURE
# From now on apt sees only that suite, and nothing as installed. It keeps its files in ./apt.
point_apt_at() {
  local mirror
  mirror=$(debian_mirror) || return
  mkdir -p apt/{lists,archives}/partial apt/none
  : >apt/status
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main" >apt/sources
  cat >apt/config <<TEXT
APT { Architecture "$2"; Architectures "$2"; Install-Recommends "false"; Sandbox::User "$(id -un)"; };
Dir { State "$PWD/apt"; State::status "$PWD/apt/status"; Cache "$PWD/apt"; };
Dir::Etc { SourceList "$PWD/apt/sources"; SourceParts "$PWD/apt/none"; Parts "$PWD/apt/none"; };
$(apt-config dump Acquire::http::Proxy)
TEXT
  export APT_CONFIG=$PWD/apt/config
  apt-get -qq update --error-on=any
}

# Usage: unpack DIR DEB...
# No maintainer script runs, so nothing is configured and no service is enabled.
unpack() {
  local deb
  for deb in "${@:2}"; do
    dpkg --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C "$1"
  done
}
