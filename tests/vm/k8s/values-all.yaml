# Turns on each optional part of the chart, for the linter and for the API server to validate.
enforce: true
policy: careful
scope: all
excludeNamespaces: ["kube-*", "team-[ab]"]
events: false
extraConfig: |
  grace = "20s"
  [[rule]]
  name = "databases-stay"
  namespace = "db"
  action = "keep"
image: {repository: registry.example/orphand, tag: "1", pullPolicy: Always}
imagePullSecrets: [{name: registry}]
keepLineage: false
podMonitor: {enabled: true, labels: {release: prometheus}}
prometheusRule: {enabled: true, labels: {release: prometheus}}
grafanaDashboard: {enabled: true}
appArmorProfile: {type: Localhost, localhostProfile: orphand}
seLinuxOptions: {type: spc_t}
maxUnavailable: 1
priorityClassName: system-node-critical
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: virtual, operator: DoesNotExist}]}]
podAnnotations: {team: platform}
podLabels: {team: platform}
