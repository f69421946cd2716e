#!/usr/bin/env bash
# Runs a command in one guest for each kernel, side by side, and fails if it does in any.
# Usage: in-guests.sh 'KERNEL...' COMMAND...
set -euo pipefail

read -ra kernels <<< "$1"
guests=()
trap 'kill "${guests[@]}" 2> /dev/null' INT TERM
for kernel in "${kernels[@]}"; do
  "$(dirname "$0")/../../tools/guest/run" --kernel "$kernel" --memory 3072 -- "${@:2}" \
    > >(sed -u "s/^/$(printf %-5s "$kernel") /") 2>&1 &
  guests+=($!)
done

failed=()
for i in "${!guests[@]}"; do
  wait "${guests[i]}" || failed+=("${kernels[i]}")
done
if ((${#failed[@]})); then
  echo "failed on ${failed[*]}"
  exit 1
fi
echo "passed on ${kernels[*]}"
