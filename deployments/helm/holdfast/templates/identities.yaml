{{- $created := list }}
{{- range $role := list "master" "worker" "gc" "topologyUpdater" }}
{{- $values := get $.Values $role | default dict }}
{{- if $values.enable }}
{{- $account := include "holdfast.serviceAccount" (list $ $role) }}
{{- if and ($values.serviceAccount).create (not (has $account $created)) }}
{{- $created = append $created $account }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "holdfast.metadata" (list $ $account) | nindent 2 }}
  {{- with $values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- if ($values.rbac).create }}
{{- include "holdfast.grant" (dict "root" $ "role" $role "account" $account) }}
{{- end }}
{{- end }}
{{- end }}
