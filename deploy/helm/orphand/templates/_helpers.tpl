{{- define "orphand.name" -}}
{{- ternary .Release.Name (printf "%s-orphand" .Release.Name) (contains "orphand" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{/* `kubectl orphans` finds the pods by the first label. */}}
{{- define "orphand.selector" -}}
app.kubernetes.io/name: orphand
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "orphand.labels" -}}
{{ include "orphand.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "orphand.metadata" -}}
name: {{ include "orphand.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "orphand.labels" . | nindent 2 }}
{{- end }}

{{- define "orphand.image" -}}
{{- with .Values.image -}}
image: "{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}"
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
{{- end }}

{{/* Before 1.30 an AppArmor profile is an annotation for each container. */}}
{{- define "orphand.hasAppArmorField" -}}
{{- if semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}true{{ end }}
{{- end }}

{{- define "orphand.podAnnotations" -}}
{{- $annotations := deepCopy (.Values.podAnnotations | default dict) }}
{{- if and .Values.appArmorProfile (not (include "orphand.hasAppArmorField" .)) }}
{{- $profile := .Values.appArmorProfile }}
{{- $names := dict "Unconfined" "unconfined" "RuntimeDefault" "runtime/default" }}
{{- $name := get $names $profile.type | default (print "localhost/" $profile.localhostProfile) }}
{{- range ternary (list "orphand") (list "orphand" "unpin") .Values.keepLineage }}
{{- $_ := set $annotations (print "container.apparmor.security.beta.kubernetes.io/" .) $name }}
{{- end }}
{{- end }}
{{- with $annotations }}{{ toYaml . }}{{ end }}
{{- end }}

{{/* Up to 1.30, CRI-O's default seccomp profile allows bpf() only with CAP_SYS_ADMIN. */}}
{{- define "orphand.autoSeccomp" -}}
{{- $type := "RuntimeDefault" }}
{{- range (lookup "v1" "Node" "" "").items }}
{{- if dig "status" "nodeInfo" "containerRuntimeVersion" "" . | regexMatch `^cri-o://1\.([12]?[0-9]|30)\.` }}
{{- $type = "Unconfined" }}
{{- end }}
{{- end }}
{{- $type }}
{{- end }}

{{- define "orphand.confinement" -}}
privileged: false
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
# Kubernetes gives added capabilities to no other user.
runAsUser: 0
{{- if and .Values.appArmorProfile (include "orphand.hasAppArmorField" .) }}
appArmorProfile:
  {{- toYaml .Values.appArmorProfile | nindent 2 }}
{{- end }}
{{- with .Values.seccompProfile }}
seccompProfile:
  {{- if eq .type "Auto" }}
  type: {{ include "orphand.autoSeccomp" $ }}
  {{- else }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
{{- with .Values.seLinuxOptions }}
seLinuxOptions:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
