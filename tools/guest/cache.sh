# shellcheck shell=bash
# The cache of kernels and disk images, shared by every checkout and by guests that run at once.

# Usage: cached NAME RECIPE [ARG...]
# Prints the directory that `RECIPE DIR ARG...` filled, running it first if need be. The text of
# the recipe and its arguments are the key. An entry appears by a rename, so it is always whole.
cached() (
  local name=$1 recipe=$2 cache key entry
  shift 2
  cache=${ORPHAND_GUEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/orphand/guest}
  cache=$(realpath -m "$cache")
  key=$({ cat "$recipe" && echo "$@"; } | sha256sum)
  entry=$cache/$name-${key:0:12}

  if [[ ! -d $entry ]]; then
    mkdir -p "$cache" && exec 9>"$cache/$name.lock" || exit 1
    if ! flock -n 9; then
      echo "guest: waiting for another run to prepare $name" >&2
      flock 9 || exit 1
    fi
  fi
  if [[ ! -d $entry ]]; then
    echo "guest: preparing $name in $cache (first use only)" >&2
    local partial=$cache/$name.partial log=$cache/$name.log
    rm -rf --one-file-system "$partial" && mkdir "$partial" || exit 1
    if ! "$recipe" "$partial" "$@" </dev/null &>"$log"; then
      tail -n 20 "$log" >&2
      echo "guest: cannot prepare $name; the whole log is $log" >&2
      exit 1
    fi
    mv -T "$partial" "$entry" || exit 1
  fi
  echo "$entry"
)
