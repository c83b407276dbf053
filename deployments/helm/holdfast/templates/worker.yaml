{{- if .Values.worker.enable }}
{{- $worker := list . "worker" }}
{{ include "holdfast.configMap" $worker }}
---
apiVersion: apps/v1
kind: DaemonSet
{{ include "holdfast.workload" $worker }}
{{- include "holdfast.volumes" (append $worker (include "holdfast.hostMounts" . | fromYaml)) | nindent 6 }}
{{- end }}
