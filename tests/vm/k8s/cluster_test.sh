#!/bin/bash
# Checks the test cluster itself, to tell its faults from ours:
#   tools/guest/run --kubernetes -- tests/vm/k8s/cluster_test.sh
set -uo pipefail
# shellcheck source=tests/vm/lib.sh
source tests/vm/lib.sh
# shellcheck source=tests/vm/k8s/cluster.sh
source tests/vm/k8s/cluster.sh

# A pod with busybox and the guest's curl, whose service account may list pods and nothing else.
write_chart() {
  mkdir -p /tmp/chart/templates
  echo '{apiVersion: v2, name: client, version: 0.1.0}' >/tmp/chart/Chart.yaml
  cat >/tmp/chart/templates/all.yaml <<YAML
apiVersion: v1
kind: ServiceAccount
metadata: {name: client}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: client}
rules: [{apiGroups: [""], resources: [pods], verbs: [list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: client}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: client}
subjects: [{kind: ServiceAccount, name: client}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: client}
spec:
  selector: {matchLabels: {app: client}}
  template:
    metadata: {labels: {app: client}}
    spec:
      serviceAccountName: client
      volumes:
        - {name: usr, hostPath: {path: /usr}}
        - {name: lib, hostPath: {path: /usr/lib}}
        - {name: lib64, hostPath: {path: /usr/lib64}}
      containers:
        - name: client
          image: $busybox_image
          imagePullPolicy: Never
          command: [/bin/sleep, "3600"]
          volumeMounts:
            - {name: usr, mountPath: /usr, readOnly: true}
            - {name: lib, mountPath: /lib, readOnly: true}
            - {name: lib64, mountPath: /lib64, readOnly: true}
YAML
}

# Usage: status_in_pod RESOURCE
# Prints the HTTP status that the pod gets when it lists RESOURCE with its own credentials.
status_in_pod() {
  # shellcheck disable=SC2016 # The pod's shell expands these.
  kubectl exec "$pod" -- /bin/sh -c 'cd /var/run/secrets/kubernetes.io/serviceaccount &&
    curl -sS -o /dev/null -w "%{http_code}" --cacert ca.crt -H "Authorization: Bearer $(cat token)" \
      "https://$KUBERNETES_SERVICE_HOST:$KUBERNETES_SERVICE_PORT/api/v1/namespaces/default/$0"' "$1"
}

readonly pods=/api/v1/namespaces/default/pods
start_cluster
write_chart
check "helm installs a chart" helm install client /tmp/chart
note "installed"
cluster_wait 300 api_shows $pods '.items | length == 1'
pod=$(api $pods | jq -r '.items[0].metadata.name')
cluster_wait 300 pod_ready default "$pod"
note "the DaemonSet's pod is ready"

check "kubectl exec works, under AppArmor" equals "cri-containerd.apparmor.d (enforce)" \
  "$(kubectl exec "$pod" -- cat /proc/self/attr/current)"
note "one exec is done"
check "the service account may list pods" equals 200 "$(status_in_pod pods)"
check "the service account may not list secrets" equals 403 "$(status_in_pod secrets)"

stop_api_server
check "a stopped API server does not answer" not api /readyz
start_api_server
check "a restarted API server has its data" pod_ready default "$pod"
note "done"
finish
