{{- if (.Values.topologyUpdater).enable }}
{{- $updater := list . "topologyUpdater" }}
{{- if .Values.topologyUpdater.createCRDs }}
{{- $crd := .Files.Get "files/topology.node.k8s.io_noderesourcetopologies.yaml" | fromYaml }}
{{- /* Other exporters may have objects under it. */}}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{ toYaml $crd }}
---
{{- end }}
{{ include "holdfast.configMap" $updater }}
---
apiVersion: apps/v1
kind: DaemonSet
{{ include "holdfast.workload" $updater }}
{{- include "holdfast.volumes" (append $updater (include "holdfast.kubeletMounts" . | fromYaml)) | nindent 6 }}
{{- end }}
