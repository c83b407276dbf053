{{- if .Values.gc.enable }}
apiVersion: apps/v1
kind: Deployment
{{ include "holdfast.workload" (list . "gc") }}
{{- end }}
