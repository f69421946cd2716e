#!/bin/bash
# The chart and the image on a real cluster. `make test-k8s` runs this in a guest.
set -uo pipefail
# shellcheck source=tests/vm/lib.sh
source tests/vm/lib.sh
# shellcheck source=tests/vm/k8s/cluster.sh
source tests/vm/k8s/cluster.sh

export WORKLOAD_IMAGE=localhost/workload:test WORKLOAD_TREE=/run/workload

# Debian's busybox has no nohup, so the real one comes along with its C library.
import_workload_image() {
  make_busybox_tree $WORKLOAD_TREE &&
    cp --parents --dereference /bin/nohup /lib/x86_64-linux-gnu/libc.so.6 \
      /lib64/ld-linux-x86-64.so.2 $WORKLOAD_TREE &&
    install "$BUILD/tests/k8s/cli" $WORKLOAD_TREE/bin/cli &&
    ln $WORKLOAD_TREE/bin/{cli,plugin} &&
    import_tree $WORKLOAD_IMAGE $WORKLOAD_TREE /bin/sh &&
    mkdir -m 777 /control
}

PATH=$PATH:${BUILD:?}
start_cluster
import_image "$BUILD/orphand-image.tar" || abort "containerd refuses the image"
import_workload_image || abort "cannot import the workloads' image"
note "the images are there"

API_ADDRESS=$api_address API_TOKEN=$admin_token API_CERTIFICATE=$cluster_dir/tls.crt \
  STATIC_PODS=$static_pods PYTHONPATH=tests python3 -B tests/vm/k8s/cases.py && exit
journalctl --unit containerd >"$GUEST_OUT/cluster/containerd.log"
api '/api/v1/events?fieldSelector=type=Warning,source=kubelet' | jq -r '.items[].message' | tail
exit 1
