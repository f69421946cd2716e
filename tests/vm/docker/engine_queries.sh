# shellcheck shell=bash
# What the tests ask of a real Engine, and of orphand about its objects.

readonly patience=180
engine_socket=/run/docker.sock

# The docker command takes seconds to start under emulation, so checks go straight to the API.
api() { curl -sf --unix-socket "$engine_socket" "http://docker$1" "${@:2}"; }
containers() { api '/containers/json?all=1' | jq -r '.[] | .Names[0][1:] + ":" + .State'; }
networks() { api /networks | jq -r '.[].Name'; }
# Usage: existing PREFIX
existing() { { containers && networks; } | grep "^$1" | sort | xargs; }
exists() { equals "$2" "$(existing "$1")"; }
# Usage: reported NAME CONDITION list|history [--all]
reported() {
  orphanctl "${@:3}" --json | json_has ".orphans | any(.docker.name == \"$1\" and $2)"
}
soon() { wait_for "$patience" "$@"; }
docker_is() { orphanctl status --json | json_has ".features.docker.state == \"$1\""; }
