{{/* What each component may do in the cluster, and in its own namespace. docs/operations.md says what for. */}}

{{- define "holdfast.rights.master" -}}
ClusterRole:
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch, patch]}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  {{- if list .Values.master.config .Values.master.extraArgs | toJson | lower | contains "nodefeaturenamespaceselector" }}
  - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
  {{- end }}
  - {apiGroups: [nfd.k8s-sigs.io], resources: [nodefeatures, nodefeaturerules], verbs: [get, list, watch]}
  - {apiGroups: [holdfast-k8s.github.io], resources: [featuresets], verbs: [list, watch]}
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [nodefeatures.nfd.k8s-sigs.io, nodefeaturerules.nfd.k8s-sigs.io, nodefeaturegroups.nfd.k8s-sigs.io]
    verbs: [get, list, watch]
Role:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [nfd-master.nfd.kubernetes.io], verbs: [get, update]}
  - {apiGroups: [apps], resources: [daemonsets], verbs: [list]}
  - {apiGroups: [holdfast-k8s.github.io], resources: [featuresets], verbs: [create, delete]}
  {{- if include "holdfast.arguments" (list . "master") | contains "NodeFeatureGroupAPI" }}
  - {apiGroups: [nfd.k8s-sigs.io], resources: [nodefeaturegroups], verbs: [get, list, watch]}
  - {apiGroups: [nfd.k8s-sigs.io], resources: [nodefeaturegroups/status], verbs: [patch]}
  {{- end }}
{{- end -}}

{{- define "holdfast.rights.worker" -}}
{{- $owners := include "holdfast.flagValue" (list (include "holdfast.arguments" (list . "worker") | fromJsonArray) "owner-refs") -}}
ClusterRole:
  {{- if regexMatch "\\bnode\\b" $owners }}
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
  {{- end }}
Role:
  - {apiGroups: [nfd.k8s-sigs.io], resources: [nodefeatures], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [holdfast-k8s.github.io], resources: [featuresets], verbs: [get, list, watch]}
  {{- if regexMatch "pod|daemonset|ds" $owners }}
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  {{- end }}
  {{- if regexMatch "daemonset|ds" $owners }}
  - {apiGroups: [apps], resources: [daemonsets], resourceNames: [{{ include "holdfast.componentName" (list . "worker") }}], verbs: [get]}
  {{- end }}
{{- end -}}

{{- define "holdfast.rights.gc" -}}
ClusterRole:
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
  - {apiGroups: [nfd.k8s-sigs.io], resources: [nodefeatures], verbs: [list, delete]}
  - {apiGroups: [holdfast-k8s.github.io], resources: [featuresets], verbs: [list, delete]}
  - {apiGroups: [topology.node.k8s.io], resources: [noderesourcetopologies], verbs: [list, delete]}
{{- end -}}

{{- define "holdfast.rights.topologyUpdater" -}}
ClusterRole:
  - {apiGroups: [topology.node.k8s.io], resources: [noderesourcetopologies], verbs: [list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [namespaces], resourceNames: [{{ include "holdfast.namespace" . | quote }}], verbs: [get]}
  {{- if not .Values.topologyUpdater.kubeletConfigPath }}
  - {apiGroups: [""], resources: [nodes/configz], verbs: [get]}
  {{- end }}
{{- end -}}

{{- define "holdfast.rights.cleanup" -}}
ClusterRole:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, patch]}
  - {apiGroups: [topology.node.k8s.io], resources: [noderesourcetopologies], verbs: [list, delete]}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
Role:
  - {apiGroups: [nfd.k8s-sigs.io], resources: [nodefeatures], verbs: [list, delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [nfd-master.nfd.kubernetes.io], verbs: [list, delete]}
  - {apiGroups: [holdfast-k8s.github.io], resources: [featuresets], verbs: [list, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
{{- end -}}

{{/* The roles and bindings that give an account a component's rights. It takes root, role, account and annotations. */}}
{{- define "holdfast.grant" -}}
{{- $namespace := include "holdfast.namespace" .root -}}
{{- range $kind, $rules := include (printf "holdfast.rights.%s" .role) .root | fromYaml }}
{{- if $rules }}
{{- $metadata := include "holdfast.metadata" (list $.root (include "holdfast.identityName" (list $.root $.role))) | fromYaml }}
{{- if eq $kind "ClusterRole" }}{{ $_ := unset $metadata "namespace" }}{{ end }}
{{- with $.annotations }}{{ $_ := set $metadata "annotations" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- toYaml $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $metadata.name | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ $.account | quote }}, namespace: {{ $namespace | quote }}}
{{- end }}
{{- end }}
{{- end -}}
