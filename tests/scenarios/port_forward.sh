#!/bin/sh
# A tool is sent SIGTERM, and the port forwarder that it started keeps the port. socat stands in for
# kubectl.
#
# Kind: leak
# Root: cancelled
# Standard: reaped
# Thorough: reaped
# Runs: host
# Report: https://github.com/ray-project/kuberay/issues/5164
set -eu
# shellcheck source=tests/scenarios/support/lib.sh
. "$(dirname "$0")/support/lib.sh"

play() {
  start_root socat TCP-LISTEN:8001,fork TCP:127.0.0.1:8000
  await listens 8001
  subject forwarder leak "$child"
  end_root TERM
}

"${1:-play}"
