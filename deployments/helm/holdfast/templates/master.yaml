{{- if .Values.master.enable }}
{{- $master := list . "master" }}
{{ include "holdfast.configMap" $master }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "holdfast.workload" $master }}
{{- include "holdfast.volumes" (append $master dict) | nindent 6 }}
{{- end }}
