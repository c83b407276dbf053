{{/* "true" if the admission policies are on. Tokens name their node from the same release that has their API. */}}
{{- define "holdfast.policiesOn" -}}
{{- $enable := (.Values.admissionPolicy).enable -}}
{{- if not (kindIs "bool" $enable) }}{{ $enable = semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}{{ end -}}
{{- if $enable }}true{{ end -}}
{{- end -}}

{{/* "true" if a component runs under the worker's service account. */}}
{{- define "holdfast.sharesWorkerAccount" -}}
{{- $same := eq (include "holdfast.serviceAccount" .) (include "holdfast.serviceAccount" (list (first .) "worker")) -}}
{{- if and $same (get (first .).Values (last .)).enable }}true{{ end -}}
{{- end -}}
