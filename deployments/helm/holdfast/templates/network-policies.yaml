{{- range $role := list "master" "worker" "gc" "topologyUpdater" }}
{{- $values := get $.Values $role | default dict }}
{{- if and $values.enable ($values.networkPolicy).enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "holdfast.metadata" (list $ (printf "%s-network-policy" (include "holdfast.componentName" (list $ $role)))) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "holdfast.selector" (list $ $role) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- include "holdfast.passOn" (list $values.networkPolicy (list "ingress" "egress")) | nindent 2 }}
{{- end }}
{{- end }}
