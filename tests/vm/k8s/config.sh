# shellcheck shell=bash
# The keys, configuration files and systemd units of the cluster that cluster.sh starts.

readonly cluster_dir=/run/cluster admin_token=guest-admin static_pods=/run/cluster/manifests
readonly node_address=10.99.0.1 service_range=10.96.0.0/24 api_address=10.96.0.1

# One key does for the authority, both servers and the service accounts' tokens.
write_credentials() {
  local names=IP:$api_address,IP:$node_address,DNS:kubernetes.default.svc
  openssl ecparam -name prime256v1 -genkey -noout -out $cluster_dir/tls.key &&
    openssl req -x509 -key $cluster_dir/tls.key -subj /CN=cluster -days 2 \
      -addext "subjectAltName=$names" -out $cluster_dir/tls.crt || return
  echo "$admin_token,admin,admin,system:masters" >$cluster_dir/tokens.csv
  install -m 600 /dev/stdin $cluster_dir/kubeconfig <<YAML
apiVersion: v1
kind: Config
current-context: guest
contexts: [{name: guest, context: {cluster: guest, user: admin}}]
users: [{name: admin, user: {token: $admin_token}}]
clusters:
  - name: guest
    cluster:
      server: https://$api_address
      certificate-authority: $cluster_dir/tls.crt
      disable-compression: true
YAML
}

write_node_config() {
  local driver=${CGROUP_DRIVER:-systemd} systemd_cgroup=false
  [[ $driver != systemd ]] || systemd_cgroup=true
  mkdir -p /etc/containerd /etc/cni/net.d /run/systemd/system/containerd.service.d
  # After a crash, the test decides when it comes back.
  printf '[Service]\nRestart=no\nTimeoutStartSec=600\nEnvironment=GOGC=400\n' \
    >/run/systemd/system/containerd.service.d/test.conf
  cat >/etc/containerd/config.toml <<TOML
version = 2
# At its start, containerd kills the container of a shim that takes longer than this to answer.
# The default of 5 s is too short for an emulated CPU.
[timeouts]
"io.containerd.timeout.shim.load" = "120s"
"io.containerd.timeout.task.state" = "120s"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${pause_image:?}"
stats_collect_period = 3600
cni.bin_dir = "/usr/lib/cni"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options.SystemdCgroup = $systemd_cgroup
TOML
  cat >/etc/cni/net.d/pods.conflist <<JSON
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{
  "type": "bridge", "bridge": "pods0", "isDefaultGateway": true,
  "ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}}]}
JSON
  cat >$cluster_dir/kubelet.yaml <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: $node_address
tlsCertFile: $cluster_dir/tls.crt
tlsPrivateKeyFile: $cluster_dir/tls.key
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: $driver
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
makeIPTablesUtilChains: false
staticPodPath: $static_pods
# Periodic work takes much of an emulated CPU, and no test needs statistics or evictions.
syncFrequency: 10m
volumeStatsAggPeriod: -1s
localStorageCapacityIsolation: false
evictionHard: {memory.available: 0%}
cpuManagerReconcilePeriod: 10m
YAML
}

# Usage: write_unit PROGRAM [ARG...]
# Go collects garbage less often than by default here, which trades memory for emulated CPU.
# The timer slack merges its runtime's many short sleeps.
write_unit() {
  cat >"/run/systemd/system/$1.service" <<UNIT
[Service]
ExecStart=/opt/kubernetes/bin/$*
Environment=GOGC=400
TimerSlackNSec=20ms
StandardOutput=append:$GUEST_OUT/cluster/$1.log
KillSignal=SIGKILL
SuccessExitStatus=SIGKILL
Restart=on-failure
UNIT
}

# As on Talos, the kubelet has a read-only /sys with no BPF file system, and containerd has the real
# one. Its other mounts stay shared, for the pods' volumes.
hide_bpffs_from_kubelet() {
  local script=$cluster_dir/with-read-only-sys
  cat >$script <<'SH'
mount --make-private /sys
umount /sys/fs/bpf
mount -o remount,bind,ro /sys
exec "$@"
SH
  sed -i "s|^ExecStart=|&unshare --mount --propagation unchanged sh -e $script |" \
    /run/systemd/system/kubelet.service
}

write_units() {
  local client=("--kubeconfig=$cluster_dir/kubeconfig") key=$cluster_dir/tls.key
  local single=(--leader-elect=false --secure-port=0 --kube-api-qps=200 --kube-api-burst=400)
  # Those that workloads need. Without the one for node life cycles, nothing would lift the taint
  # of a new node, so the API server is told not to set it.
  local controllers=daemonset,deployment,replicaset,job,garbagecollector,namespace
  controllers+=,serviceaccount,root-ca-cert-publisher

  write_unit etcd --data-dir=$cluster_dir/etcd
  # This etcd sends no progress notices. Streamed lists would wait for one, and after a compaction
  # every quiet watch would have to list again.
  write_unit kube-apiserver --etcd-servers=http://127.0.0.1:2379 \
    --advertise-address=$node_address --secure-port=443 --service-cluster-ip-range=$service_range \
    --tls-cert-file=$cluster_dir/tls.crt --tls-private-key-file=$key \
    --token-auth-file=$cluster_dir/tokens.csv --authorization-mode=RBAC \
    --service-account-key-file=$key --service-account-signing-key-file=$key \
    --service-account-issuer=https://kubernetes.default.svc \
    --allow-privileged --kubelet-preferred-address-types=InternalIP \
    --disable-admission-plugins=TaintNodesByCondition \
    --enable-priority-and-fairness=false --watch-cache=false --profiling=false \
    --etcd-compaction-interval=0 --feature-gates=WatchList=false
  write_unit kube-controller-manager "${client[@]}" "${single[@]}" --controllers=$controllers \
    --root-ca-file=$cluster_dir/tls.crt
  write_unit kube-scheduler "${client[@]}" "${single[@]}"
  write_unit kubelet "${client[@]}" --config=$cluster_dir/kubelet.yaml --node-ip=$node_address \
    --housekeeping-interval=10m
  hide_bpffs_from_kubelet
}

write_cluster_config() {
  # The logs are appended to, and --out may hold those of an earlier run.
  rm -f "$GUEST_OUT"/cluster/*.log
  mkdir -p $static_pods "$GUEST_OUT/cluster" &&
    write_credentials && write_node_config && write_units
}
