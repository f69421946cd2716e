# shellcheck shell=bash
# Makes Debian systems from the mirror and the proxy that this machine's apt uses.

# Usage: bootstrap SUITE DIR PACKAGE...
bootstrap() {
  local suite=$1 root=$2 mirror proxy=''
  shift 2
  ((EUID == 0)) || { echo "debootstrap needs root" >&2 && return 1; }
  # shellcheck disable=SC2016 # apt expands the field.
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
  [[ $mirror ]] || { echo "apt knows no mirror of Debian (run apt-get update)" >&2 && return 1; }
  eval "$(apt-config shell proxy Acquire::http::Proxy)"
  [[ $proxy != http* ]] || local -x http_proxy=$proxy

  mkdir -p "$root/etc/dpkg/dpkg.cfg.d" "$root/etc/apt/apt.conf.d"
  echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/throw-away"
  apt-config dump Acquire::http::Proxy >"$root/etc/apt/apt.conf.d/proxy"
  # In namespaces of its own, an interrupted debootstrap leaves no mount behind.
  unshare --mount --pid --fork --kill-child debootstrap --variant=minbase \
    --include="$(IFS=, && echo "$*")" "$suite" "$root" "$mirror"
}
