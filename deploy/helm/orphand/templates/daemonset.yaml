apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "orphand.metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "orphand.selector" . | nindent 6 }}
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      # A second daemon on a node refuses to start. The kernel keeps the lineage in the gap.
      maxSurge: 0
      maxUnavailable: {{ .Values.maxUnavailable }}
  template:
    metadata:
      labels:
        {{- include "orphand.selector" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with include "orphand.podAnnotations" . }}
      annotations:
        {{- . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "orphand.name" . }}
      # The daemon sees and signals only its own PID namespace and those below it.
      hostPID: true
      enableServiceLinks: false
      {{- range $key := list "priorityClassName" "imagePullSecrets" "nodeSelector" "affinity" "tolerations" }}
      {{- with get $.Values $key }}
      {{- toYaml (dict $key .) | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if not .Values.keepLineage }}
      initContainers:
        - name: unpin
          {{- include "orphand.image" . | nindent 10 }}
          args: [--unpin, --pin-dir=/sys/fs/bpf/orphand]
          securityContext:
            {{- include "orphand.confinement" . | nindent 12 }}
            capabilities:
              drop: [ALL]
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          volumeMounts:
            - {name: pins, mountPath: /sys/fs/bpf}
      {{- end }}
      containers:
        - name: orphand
          {{- include "orphand.image" . | nindent 10 }}
          args:
            - --config=/etc/orphand/orphand.toml
            - --kubernetes-node=$(NODE_NAME)
            - --metrics-listen=[$(POD_IP)]:{{ .Values.metrics.port }}
            - --pin-dir=/sys/fs/bpf/orphand
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            # Inside a cgroup namespace, paths leave out the reader's own pod.
            - name: ORPHAND_POD_UID
              valueFrom: {fieldRef: {fieldPath: metadata.uid}}
            {{- if .Values.keepLineage }}
            # If this has been deleted when the daemon stops, the daemon removes its pins.
            - name: ORPHAND_DAEMONSET
              value: {{ .Release.Namespace }}/{{ include "orphand.name" . }}
            {{- end }}
          securityContext:
            {{- include "orphand.confinement" . | nindent 12 }}
            capabilities:
              drop: [ALL]
              add:
                - BPF              # Create maps and load programs.
                - PERFMON          # Attach them to the fork, exec, exit and signal tracepoints.
                - KILL             # Signal any user's orphans.
                - SYS_PTRACE       # Look for ORPHAND_KEEP=1 in an environment too long for BPF.
                - DAC_READ_SEARCH  # Open that /proc/PID/environ, which only its owner may read.
          ports:
            - {name: metrics, containerPort: {{ .Values.metrics.port }}}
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
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          volumeMounts:
            - {name: config, mountPath: /etc/orphand, readOnly: true}
            - {name: state, mountPath: /var/lib/orphand}
            - {name: run, mountPath: /run/orphand}
            {{- if .Values.keepLineage }}
            - {name: pins, mountPath: /sys/fs/bpf}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "orphand.name" . }}
            items:
              - {key: orphand.toml, path: orphand.toml}
              - {key: extra.toml, path: conf.d/extra.toml}
        - name: state
          hostPath: {path: {{ .Values.stateDir | quote }}, type: DirectoryOrCreate}
        - name: run
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
        # The daemon makes its own folder here. The kubelet cannot where its /sys is read-only.
        - name: pins
          hostPath: {path: /sys/fs/bpf, type: Directory}
