# See docs/kubernetes.md. The first six values reach running pods without a restart.

# False is a dry run: leaks are reported and nothing is signalled.
enforce: false
# careful, standard, thorough or everything. A pod's orphand.io/policy annotation wins over it.
policy: standard
# "pods", or "all" to reap the node's own processes too.
scope: pods
# Globs. No annotation brings a pod in one of these back into scope.
excludeNamespaces:
  - kube-system
# Post an Event on the pod for each session that is, or would be, reaped.
events: true
# More TOML: any other key of orphand.toml, and [[rule]] tables.
extraConfig: ""

# `make image` builds this name. To pull it instead, push it to a registry of yours.
image:
  repository: localhost/orphand
  # Empty is the chart's appVersion.
  tag: ""
  # sha256:...; it wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Keep tracking while the pod is replaced. An uninstall ends the tracking either way.
keepLineage: true
# Where the node keeps the history.
stateDir: /var/lib/orphand

metrics:
  # Serves the probes too.
  port: 9753
# Needs the Prometheus Operator.
podMonitor:
  enabled: false
  interval: 60s
  labels: {}
# The alerts of files/alerts.yaml. Needs the Prometheus Operator.
prometheusRule:
  enabled: false
  labels: {}
# files/dashboard.json in a ConfigMap, for Grafana's sidecar.
grafanaDashboard:
  enabled: false
  # Empty is grafana_dashboard: "1".
  labels: {}

resources:
  requests:
    cpu: 10m
    memory: 64Mi
  limits:
    memory: 256Mi

# A runtime's default AppArmor profile forbids signals to, and a look at, any process under another
# profile, such as a privileged pod's. Localhost, with localhostProfile, names one of your own.
appArmorProfile:
  type: Unconfined
# Auto is RuntimeDefault, or Unconfined if a node runs CRI-O 1.30 or older, whose profile refuses
# bpf(). It lists the nodes to find out. Unconfined, RuntimeDefault and Localhost are taken as given.
seccompProfile:
  type: Auto
# Where SELinux enforces, a type that may load BPF and signal other containers, such as spc_t.
seLinuxOptions: {}

# How many nodes are updated at once.
maxUnavailable: 10%
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
affinity: {}
tolerations:
  - operator: Exists
podAnnotations: {}
podLabels: {}
