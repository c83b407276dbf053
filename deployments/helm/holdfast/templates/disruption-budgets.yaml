{{- range $role := list "master" "gc" }}
{{- $values := get $.Values $role }}
{{- if and $values.enable ($values.podDisruptionBudget).enable }}
{{- $budget := $values.podDisruptionBudget }}
{{- $limit := ternary "minAvailable" "maxUnavailable" (kindIs "invalid" $budget.maxUnavailable) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "holdfast.metadata" (list $ (include "holdfast.componentName" (list $ $role))) | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "holdfast.selector" (list $ $role) | nindent 6 }}
  {{- include "holdfast.passOn" (list $budget (list $limit "unhealthyPodEvictionPolicy")) | nindent 2 }}
{{- end }}
{{- end }}
