{{- if .Values.postDeleteCleanup }}
{{- $name := include "holdfast.componentName" (list . "cleanup") }}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "holdfast.metadata" (list . $name) | nindent 2 }}
  annotations: {{- toYaml $hook | nindent 4 }}
{{- include "holdfast.grant" (dict "root" . "role" "cleanup" "account" $name "annotations" $hook) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- /* A Job's name becomes a label. */}}
  {{- include "holdfast.metadata" (list . (printf "%s-cleanup" (include "holdfast.fullname" . | trunc 55 | trimSuffix "-"))) | nindent 2 }}
  annotations:
    {{- toYaml $hook | nindent 4 }}
    helm.sh/hook-weight: "1"
spec:
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      labels: {{- merge (include "holdfast.selector" (list . "cleanup") | fromYaml) (.Values.master.labels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.master.annotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      restartPolicy: Never
      serviceAccountName: {{ $name }}
      {{- include "holdfast.placement" (list . "master") | nindent 6 }}
      containers:
        - name: cleanup
          {{- include "holdfast.container" (list . "master") | nindent 10 }}
          args:
            - cleanup
            - -yes
            - -wait=1m
            - -namespace={{ include "holdfast.namespace" . }}
            {{- with include "holdfast.masterFlag" (list . "instance") }}
            - {{ printf "-instance=%s" . | quote }}
            {{- end }}
{{- end }}
