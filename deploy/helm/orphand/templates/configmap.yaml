apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "orphand.metadata" . | nindent 2 }}
data:
  orphand.toml: |
    dry_run = {{ not .Values.enforce }}
    policy = {{ .Values.policy | quote }}
    scope = {{ .Values.scope | quote }}
    exclude_namespaces = {{ toJson .Values.excludeNamespaces }}
    kubernetes_events = {{ .Values.events }}
    docker_socket = ""
  {{- /* The daemon takes a file that has become empty for an accident. */}}
  extra.toml: {{ .Values.extraConfig | default "# No extra configuration.\n" | quote }}
