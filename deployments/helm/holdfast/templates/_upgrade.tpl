{{/* The checks of an upgrade from NFD. .own has the release's live workloads by role. */}}
{{- define "holdfast.checkUpgrade" -}}
{{- $check := . }}{{ $root := .root -}}
{{- if and .others $root.Chart.IsRoot -}}
{{- include "holdfast.fault" (list . (printf "NFD is only a part of this release, and the rest would be deleted: %s. Keep its chart, and swap NFD's image." (join ", " .others))) -}}
{{- else -}}
{{- if $root.Values.postDeleteCleanup -}}
{{- include "holdfast.fault" (list . "postDeleteCleanup is true, as it is in NFD's defaults, which --reuse-values carries over: uninstalling would remove every label. Pass --set postDeleteCleanup=false. A later upgrade can turn it on.") -}}
{{- end -}}
{{- with get .own "topology-updater" -}}
{{- include "holdfast.checkNames" (list $check "topologyUpdater" .) -}}
{{- end -}}
{{- range $role, $live := pick .own "master" "worker" -}}
{{- include "holdfast.checkImage" (list $check $live) -}}
{{- include "holdfast.checkNames" (list $check $role $live) -}}
{{- include "holdfast.checkSettings" (list $check $role $live) -}}
{{- end -}}
{{- include "holdfast.checkOwners" . -}}
{{- include "holdfast.checkCRDs" . -}}
{{- end -}}
{{- end -}}

{{/* It takes (check, workload). */}}
{{- define "holdfast.checkImage" -}}
{{- $root := (first .).root }}{{ $spec := (last .).spec.template.spec }}{{ $image := (first $spec.containers).image -}}
{{- $tagCarriedOver := and $root.Values.image.tag (hasPrefix "nfd-" (include "holdfast.programOf" $spec))
  (not (contains "holdfast" $image)) (hasSuffix (printf ":%v" $root.Values.image.tag) $image) -}}
{{- if or (eq $root.Values.image.repository "holdfast") $tagCarriedOver -}}
{{- include "holdfast.fault" (list (first .) (printf "The image would be %s. Name your build of Holdfast: --set image.repository=REGISTRY/holdfast --set image.tag=TAG" (include "holdfast.image" $root))) -}}
{{- end -}}
{{- end -}}

{{/* A workload that is replaced rather than updated takes its reports along. It takes (check, role, workload). */}}
{{- define "holdfast.checkNames" -}}
{{- $check := first . }}{{ $root := $check.root }}{{ $role := index . 1 }}{{ $live := last . -}}
{{- $component := list $root $role }}{{ $selector := $live.spec.selector.matchLabels -}}
{{- if not (get $root.Values $role).enable -}}
{{- include "holdfast.fault" (list $check (printf "NFD's %s would be deleted. Pass --set %s.enable=true." $role $role)) -}}
{{- else if not (and
  (eq $live.metadata.name (include "holdfast.componentName" $component))
  (eq $live.metadata.namespace (include "holdfast.namespace" $root))
  (deepEqual $selector (include "holdfast.selector" $component | fromYaml))) -}}
{{- include "holdfast.fault" (list $check (printf "NFD's workloads would be replaced under other names, and deleting its DaemonSet deletes its reports. Pass --set nameOverride=%s,fullnameOverride=%s,namespaceOverride=%s" (get $selector "app.kubernetes.io/name") (trimSuffix (printf "-%s" (kebabcase $role)) $live.metadata.name) $live.metadata.namespace)) -}}
{{- end -}}
{{- end -}}

{{/* A report that only its pod owns goes with that pod, and a master of NFD then removes the node's labels. */}}
{{- define "holdfast.checkOwners" -}}
{{- if eq (include "holdfast.flagValue" (list (include "holdfast.arguments" (list .root "worker") | fromJsonArray) "owner-refs")) "pod" -}}
{{- include "holdfast.fault" (list . "With only the pod as owner, a rollback would delete the reports while NFD's master runs. Pass --set worker.ownerRefs=none. A later upgrade can change it.") -}}
{{- end -}}
{{- if and .own.worker .own.master .own.master.spec.replicas -}}
{{- if eq (include "holdfast.flagValue" (list (include "holdfast.liveArguments" .own.worker | fromJsonArray) "owner-refs")) "pod" -}}
{{- include "holdfast.fault" (list . (printf "NFD's reports go with their pods, while its master may still be running. First run: kubectl -n %s delete deployment %s --cascade=foreground" .own.master.metadata.namespace .own.master.metadata.name)) -}}
{{- end -}}
{{- end -}}
{{- end -}}

{{- define "holdfast.checkCRDs" -}}
{{- $dropped := list "nodefeaturerules.nfd.k8s-sigs.io" }}{{ $updater := .root.Values.topologyUpdater | default dict -}}
{{- if not (and $updater.enable $updater.createCRDs) }}{{ $dropped = append $dropped "noderesourcetopologies.topology.node.k8s.io" }}{{ end -}}
{{- range $dropped -}}
{{- $annotations := (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" .).metadata | default dict | dig "annotations" dict -}}
{{- if and (eq (get $annotations "meta.helm.sh/release-name") $.root.Release.Name) (ne (get $annotations "helm.sh/resource-policy") "keep") -}}
{{- include "holdfast.fault" (list $ (printf "The CRD %s is part of the release, and would be deleted with its objects. First run: kubectl annotate crd %s helm.sh/resource-policy=keep" . .)) -}}
{{- end -}}
{{- end -}}
{{- end -}}
