# shellcheck shell=bash
# A one-node Kubernetes cluster for a job in a `tools/guest/run --kubernetes` guest. The job sources
# tests/vm/lib.sh and this, then calls start_cluster. The kubelet lets anybody in and the
# administrator's token is fixed, so this suits only a machine with no network.

# shellcheck source=tests/vm/k8s/images.sh
source "$(dirname "${BASH_SOURCE[0]}")/images.sh"
# shellcheck source=tests/vm/k8s/config.sh
source "$(dirname "${BASH_SOURCE[0]}")/config.sh"

export KUBECONFIG=$cluster_dir/kubeconfig

# Usage: api PATH [CURL_OPTION...]
# Asks the API server as the administrator. It is much cheaper than kubectl, so poll with this.
api() {
  curl --silent --show-error --fail --max-time 60 --cacert "$cluster_dir/tls.crt" \
    --header "Authorization: Bearer $admin_token" "${@:2}" "https://$api_address$1"
}

# Usage: api_shows PATH JQ_CONDITION
api_shows() {
  local reply
  reply=$(api "$1") && jq --exit-status "$2" <<<"$reply" >/dev/null
}

# Usage: is_ready PATH
# For a pod or a node. This is polled while the CPU is busiest, so it spares the start of jq.
is_ready() {
  local object ready='"type":"Ready",[^}]*"status":"True"'
  object=$(api "$1?pretty=false") || return
  [[ $object =~ $ready ]] && return
  echo "not ready: ${object#*\"status\":}" >&2
  return 1
}

# Usage: pod_ready NAMESPACE NAME
pod_ready() {
  is_ready "/api/v1/namespaces/$1/pods/$2"
}

# Usage: cluster_wait SECONDS COMMAND [ARG...]
# Like wait_for, but at the deadline shows the components' logs and ends the job.
cluster_wait() {
  wait_for "$@" && return
  tail -n 15 "$GUEST_OUT"/cluster/*.log
  abort "the cluster does not come up"
}

start_api_server() {
  systemctl start kube-apiserver || abort "cannot start the API server"
  cluster_wait 400 api /readyz
}

# Ends it at once, as an outage would; start_api_server brings it back with its data.
stop_api_server() {
  systemctl stop kube-apiserver
}

# There is no kube-proxy: the API server itself listens on the `kubernetes` service's address.
add_node_network() {
  modprobe -a overlay dummy bridge veth &&
    ip -batch - <<IP
link add node0 type dummy
address add $node_address/24 dev node0
address add $api_address/32 dev node0
link set node0 up
IP
}

# Returns when pods can be created. CGROUP_DRIVER may be systemd (the default) or cgroupfs.
start_cluster() {
  [[ -d /opt/kubernetes ]] || abort "this guest has no Kubernetes (run it with --kubernetes)"
  add_node_network || abort "cannot set up the node's network"
  write_cluster_config || abort "cannot write the cluster's configuration"
  systemctl start etcd containerd || abort "cannot start etcd and containerd"
  import_base_images || abort "cannot import the pause and busybox images"
  note "containerd has its images"
  start_api_server
  note "the API server is ready"
  systemctl start kubelet kube-controller-manager kube-scheduler || abort "cannot start the node"
  cluster_wait 400 api /api/v1/namespaces/default/serviceaccounts/default
  cluster_wait 400 api /api/v1/namespaces/default/configmaps/kube-root-ca.crt
  cluster_wait 400 is_ready "/api/v1/nodes/$HOSTNAME"
  note "the cluster is ready"
}
