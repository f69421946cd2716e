apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "orphand.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "orphand.name" . }}
  labels:
    {{- include "orphand.labels" . | nindent 4 }}
rules:
  # For names and annotations. Each daemon asks for its own node's pods, which RBAC cannot express.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  # To tell an uninstall from an upgrade. It is in this role so that both rights end together.
  - apiGroups: [apps]
    resources: [daemonsets]
    resourceNames: [{{ include "orphand.name" . | quote }}]
    verbs: [get]
  {{- if .Values.events }}
  # To tell a pod's owner what was reaped.
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "orphand.name" . }}
  labels:
    {{- include "orphand.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "orphand.name" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "orphand.name" . }}
    namespace: {{ .Release.Namespace | quote }}
