# shellcheck shell=bash
# Pods that leak on demand. Each runs `cli NAME` for every NAME written to its FIFO in /control,
# which is far cheaper than `kubectl exec` and leaves the failure under a PID 1 that lives on.

readonly workload_image=localhost/workload:test workload_tree=/run/workload

# Debian's busybox has no nohup, so the real one comes along with its C library.
import_workload_image() {
  make_busybox_tree $workload_tree &&
    cp --parents --dereference /bin/nohup /lib/x86_64-linux-gnu/libc.so.6 \
      /lib64/ld-linux-x86-64.so.2 $workload_tree &&
    install "$BUILD/tests/k8s/cli" $workload_tree/bin/cli &&
    ln $workload_tree/bin/{cli,plugin} &&
    import_tree $workload_image $workload_tree /bin/sh &&
    mkdir -m 777 /control
}

# Usage: pod_json NAMESPACE NAME [JQ_FILTER]
# The filter may use `container`, and `never_wait` for a PID 1 that leaves zombies.
pod_json() {
  mkfifo -m 666 "/control/$2"
  jq --null-input --arg namespace "$1" --arg name "$2" --arg image $workload_image '
    def serve: "while read -r leak; do cli $leak --token=hunter2 & done <>/control/\($name) & ";
    def container: .spec.containers[0];
    def never_wait: container.command[2] = serve + "exec sleep 86400";
    {apiVersion: "v1", kind: "Pod", metadata: {namespace: $namespace, name: $name},
     spec: {automountServiceAccountToken: false, terminationGracePeriodSeconds: 0,
       securityContext: {runAsUser: 1000},
       volumes: [{name: "control", hostPath: {path: "/control"}}],
       containers: [{name: "main", image: $image, imagePullPolicy: "Never",
         command: ["sh", "-c", serve + "wait"],
         volumeMounts: [{name: "control", mountPath: "/control"}]}]}} | '"${3:-.}"
}

# Usage: post PATH <JSON
post() {
  api "$1" --header 'Content-Type: application/json' --data @- --output /dev/null
}

# Usage: patch PATH JSON
patch() {
  api "$1" --request PATCH --header 'Content-Type: application/merge-patch+json' --data "$2" \
    --output /dev/null
}

# Usage: create_pod NAMESPACE NAME [JQ_FILTER]
create_pod() {
  pod_json "$@" | post "/api/v1/namespaces/$1/pods" || abort "cannot create the pod $2"
}

# Usage: leak POD NAME
# A `cli` in that pod fails and leaves `plugin NAME`.
leak() {
  timeout 300 tee "/control/$1" <<<"$2" >/dev/null || abort "the pod $1 takes no orders"
}

# Usage: leak_on_node NAME
leak_on_node() {
  PATH=$workload_tree/bin cli "$1"
}

# Usage: alive NAME
alive() {
  pgrep --exact --full "plugin $1" >/dev/null
}

# Usage: has_event NAMESPACE POD REASON REGEX
has_event() {
  api "/api/v1/namespaces/$1/events?fieldSelector=involvedObject.name=$2,reason=$3" |
    jq --exit-status --arg regex "$4" 'any(.items[]; .message | test($regex))' >/dev/null
}
