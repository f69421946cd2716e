# Rendered from deploy/helm/orphand by `make manifest`. See docs/kubernetes.md.
# It starts in dry run: set dry_run = false in the ConfigMap to enforce.
apiVersion: v1
kind: Namespace
metadata:
  name: orphand
  labels:
    # Pod Security's other levels forbid hostPID and host paths.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: orphand
  namespace: "orphand"
  labels:
    app.kubernetes.io/name: orphand
    app.kubernetes.io/instance: "orphand"
    app.kubernetes.io/version: "0.1.0"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: orphand
  namespace: "orphand"
  labels:
    app.kubernetes.io/name: orphand
    app.kubernetes.io/instance: "orphand"
    app.kubernetes.io/version: "0.1.0"
data:
  orphand.toml: |
    dry_run = true
    policy = "standard"
    scope = "pods"
    exclude_namespaces = ["kube-system"]
    kubernetes_events = true
    docker_socket = ""
  extra.toml: "# No extra configuration.\n"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: orphand
  labels:
    app.kubernetes.io/name: orphand
    app.kubernetes.io/instance: "orphand"
    app.kubernetes.io/version: "0.1.0"
rules:
  # For names and annotations. Each daemon asks for its own node's pods, which RBAC cannot express.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  # To tell an uninstall from an upgrade. It is in this role so that both rights end together.
  - apiGroups: [apps]
    resources: [daemonsets]
    resourceNames: ["orphand"]
    verbs: [get]
  # To tell a pod's owner what was reaped.
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: orphand
  labels:
    app.kubernetes.io/name: orphand
    app.kubernetes.io/instance: "orphand"
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: orphand
subjects:
  - kind: ServiceAccount
    name: orphand
    namespace: "orphand"
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: orphand
  namespace: "orphand"
  labels:
    app.kubernetes.io/name: orphand
    app.kubernetes.io/instance: "orphand"
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: orphand
      app.kubernetes.io/instance: "orphand"
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      # A second daemon on a node refuses to start. The kernel keeps the lineage in the gap.
      maxSurge: 0
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: orphand
        app.kubernetes.io/instance: "orphand"
    spec:
      serviceAccountName: orphand
      # The daemon sees and signals only its own PID namespace and those below it.
      hostPID: true
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
      - operator: Exists
      containers:
        - name: orphand
          image: "localhost/orphand:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - --config=/etc/orphand/orphand.toml
            - --kubernetes-node=$(NODE_NAME)
            - --metrics-listen=[$(POD_IP)]:9753
            - --pin-dir=/sys/fs/bpf/orphand
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            # Inside a cgroup namespace, paths leave out the reader's own pod.
            - name: ORPHAND_POD_UID
              valueFrom: {fieldRef: {fieldPath: metadata.uid}}
            # If this has been deleted when the daemon stops, the daemon removes its pins.
            - name: ORPHAND_DAEMONSET
              value: orphand/orphand
          securityContext:
            privileged: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            # Kubernetes gives added capabilities to no other user.
            runAsUser: 0
            appArmorProfile:
              type: Unconfined
            seccompProfile:
              type: RuntimeDefault
            capabilities:
              drop: [ALL]
              add:
                - BPF              # Create maps and load programs.
                - PERFMON          # Attach them to the fork, exec, exit and signal tracepoints.
                - KILL             # Signal any user's orphans.
                - SYS_PTRACE       # Look for ORPHAND_KEEP=1 in an environment too long for BPF.
                - DAC_READ_SEARCH  # Open that /proc/PID/environ, which only its owner may read.
          ports:
            - {name: metrics, containerPort: 9753}
          # Neither endpoint depends on the API server, so an outage restarts nothing.
          startupProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 15
            timeoutSeconds: 10
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 4
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 10m
              memory: 64Mi
          volumeMounts:
            - {name: config, mountPath: /etc/orphand, readOnly: true}
            - {name: state, mountPath: /var/lib/orphand}
            - {name: run, mountPath: /run/orphand}
            - {name: pins, mountPath: /sys/fs/bpf}
      volumes:
        - name: config
          configMap:
            name: orphand
            items:
              - {key: orphand.toml, path: orphand.toml}
              - {key: extra.toml, path: conf.d/extra.toml}
        - name: state
          hostPath: {path: "/var/lib/orphand", type: DirectoryOrCreate}
        - name: run
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
        # The daemon makes its own folder here. The kubelet cannot where its /sys is read-only.
        - name: pins
          hostPath: {path: /sys/fs/bpf, type: Directory}
