# shellcheck shell=bash
# Installs the chart, and asks the daemon in its pod what it did.

readonly chart=deploy/helm/orphand
readonly patience=240

# Usage: release [HELM_OPTION...]
# Installs or upgrades. Values that are not given go back to their defaults.
release() {
  helm upgrade --install orphand $chart --namespace orphand --create-namespace --reset-values \
    --set "image.repository=${IMAGE%:*}" --set-string "image.tag=${IMAGE##*:}" "$@" >/dev/null ||
    abort "helm cannot install the chart with: $*"
}

agent_pid() {
  pgrep --full '^/usr/bin/orphand --config'
}

agent_is_ready() {
  api_shows /apis/apps/v1/namespaces/orphand/daemonsets/orphand \
    '.status.observedGeneration == .metadata.generation and
     .status.updatedNumberScheduled == 1 and .status.numberReady == 1'
}

wait_for_agent() {
  wait_for 400 agent_is_ready && return
  api /api/v1/namespaces/orphand/events | jq --raw-output '.items[].message'
  abort "the DaemonSet does not become ready"
}

# Usage: ctl ARG...
# The image's own orphanctl, without the cost of `kubectl exec`.
ctl() {
  nsenter --target "$(agent_pid)" --mount /usr/bin/orphanctl "$@"
}

# Usage: shows JQ_CONDITION ORPHANCTL_ARG...
shows() {
  local reply
  reply=$(ctl "${@:2}" --json) || return
  echo "$reply"
  jq --exit-status "$1" <<<"$reply"
}

# Usage: recorded list|history NAME JQ_CONDITION
# Waits until `plugin NAME` has a record of which the condition holds.
recorded() {
  local all=()
  [[ $1 != list ]] || all=(--all)
  wait_for $patience shows "any(.orphans[]; .command == [\"plugin\", \"$2\"] and $3)" "$1" "${all[@]}"
}

# Usage: reaped NAME [JQ_CONDITION]
reaped() {
  recorded history "$1" ".state == \"reaped\" and ${2:-true}" && not alive "$1"
}

# Usage: spared NAME REASON [JQ_CONDITION]
spared() {
  recorded list "$1" ".state == \"spared\" and .reason == \"$2\" and ${3:-true}" && alive "$1"
}

# Usage: logged REGEX
logged() {
  grep -E "$1" /var/log/pods/orphand_*/orphand/*.log
}

# Usage: contains TEXT REGEX
contains() {
  grep -qE -e "$2" <<<"$1" && return
  printf 'no match for %s in:\n%s\n' "$2" "$1" >&2
  return 1
}

# Keeps the logs of the daemon's pods, which go away with them.
save_agent_log() {
  cat /var/log/pods/orphand_*/*/*.log >>"$GUEST_OUT/orphand.log" 2>/dev/null
}
