{{- $prometheus := .Values.prometheus | default dict }}
{{- $metadata := include "holdfast.metadata" (list . (include "holdfast.fullname" .)) | fromYaml }}
{{- $_ := mergeOverwrite $metadata.labels ($prometheus.labels | default dict) }}
{{- if $prometheus.enable }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "holdfast.releaseSelector" . | nindent 6 }}
  podTargetLabels: [role]
  podMetricsEndpoints:
    - {port: http, path: /metrics, honorLabels: true, interval: {{ $prometheus.scrapeInterval | default "10s" }}}
{{- end }}
{{- if $prometheus.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- toYaml $metadata | nindent 2 }}
spec: {{- .Files.Get "files/alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- if $prometheus.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "holdfast.metadata" (list . (printf "%s-dashboard" (include "holdfast.fullname" .))) | nindent 2 }}
    grafana_dashboard: "1"
data:
  holdfast.json: | {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
