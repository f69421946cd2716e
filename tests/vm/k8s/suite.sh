#!/bin/bash
# The chart and the image on a real cluster. `make test-k8s` runs this in a guest.
set -uo pipefail
# shellcheck source=tests/vm/lib.sh
source tests/vm/lib.sh
# shellcheck source=tests/vm/k8s/cluster.sh
source tests/vm/k8s/cluster.sh
# shellcheck source=tests/vm/k8s/workloads.sh
source tests/vm/k8s/workloads.sh
# shellcheck source=tests/vm/k8s/cases.sh
source tests/vm/k8s/cases.sh

PATH=$PATH:${BUILD:?}
trap save_agent_log EXIT
start_cluster
import_image "$BUILD/orphand-image.tar" || abort "containerd refuses the image"
import_workload_image || abort "cannot import the workloads' image"

# Each case leaves the cluster as the next one needs it.
for case in installation confinement dry_run enforcement failed_cli exec_probe left_alone zombies \
  plugin api_outage replacement node_processes removal; do
  note "$case"
  "test_$case"
done
note "done"
finish
