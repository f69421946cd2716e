#!/bin/bash
# All the Docker tests, in one boot. `make test-docker` runs this in a guest.
# Usage: tests/vm/docker/suite.sh BUILD_DIR PACKAGE RELEASE_BUILD_DIR...
set -u

status=0
tests/vm/docker/hook_test.py "$1" || status=1
tests/vm/docker/engine_test.sh "$2" || status=1
for release in "${@:3}"; do
  tests/compat/docker_test.sh "$release" "$1" || status=1
done
exit $status
