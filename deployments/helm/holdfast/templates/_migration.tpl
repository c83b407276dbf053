{{/*
Refuses an install or upgrade that could lose labels, judging by what runs in the cluster now.
Each check adds lines to .faults. Where there is no cluster, as with `helm template`, none finds anything.
*/}}
{{- define "holdfast.checkMigration" -}}
{{- $check := dict "root" . "faults" list "nfd" dict -}}
{{- $namespace := include "holdfast.namespace" . -}}
{{- $settled := true -}}
{{- range $role, $kind := dict "master" "Deployment" "worker" "DaemonSet" -}}
{{- $live := lookup "apps/v1" $kind $namespace (include "holdfast.componentName" (list $ $role)) -}}
{{- if not (and $live (eq (include "holdfast.programOf" $live) (printf "holdfast %s" $role))) }}{{ $settled = false }}{{ end -}}
{{- end -}}
{{- if not $settled -}}
{{- range $kind := list "Deployment" "DaemonSet" -}}
{{- range (lookup "apps/v1" $kind "" "").items -}}
{{- include "holdfast.checkWorkload" (list $check .) -}}
{{- end -}}
{{- end -}}
{{- if $check.nfd }}{{ include "holdfast.checkUpgrade" $check }}{{ end -}}
{{- end -}}
{{- with $check.faults -}}
{{- fail (printf `

Nothing was changed, because labels could be lost:
- %s
See docs/migrate-from-nfd.md. To go ahead all the same, pass --set migration.force=true.` (uniq . | join "\n- ")) -}}
{{- end -}}
{{- end -}}

{{/* It takes (check, message). */}}
{{- define "holdfast.fault" -}}
{{- $_ := set (first .) "faults" (append (first .).faults (last .)) -}}
{{- end -}}

{{/* What a workload runs, such as "nfd-master" or "holdfast master". */}}
{{- define "holdfast.programOf" -}}
{{- range .spec.template.spec.containers -}}
{{- $words := concat (.command | default list) (.args | default list) -}}
{{- regexFind "^(nfd-|holdfast )(master|worker)( |$)" (printf "%s %s" (first $words | default "" | base) (rest $words | default list | join " ")) | trim -}}
{{- end -}}
{{- end -}}

{{/* Sorts out a workload: this release's NFD, a rival master, or none of our business. It takes (check, workload). */}}
{{- define "holdfast.checkWorkload" -}}
{{- $check := first . }}{{ $root := $check.root }}{{ $live := last . -}}
{{- $program := include "holdfast.programOf" $live -}}
{{- $release := dig "annotations" "meta.helm.sh/release-name" "" $live.metadata -}}
{{- $releaseNamespace := dig "annotations" "meta.helm.sh/release-namespace" "" $live.metadata -}}
{{- if or (not $program) $live.metadata.deletionTimestamp -}}
{{- else if and (eq $release $root.Release.Name) (eq $releaseNamespace $root.Release.Namespace) -}}
{{- if hasPrefix "nfd-" $program }}{{ $_ := set $check.nfd (trimPrefix "nfd-" $program) $live }}{{ end -}}
{{- else if and $root.Release.IsInstall $root.Values.master.enable (hasSuffix "master" $program) $live.spec.replicas -}}
{{- $arguments := (first $live.spec.template.spec.containers).args | default list -}}
{{- if eq (include "holdfast.flagValue" (list $arguments "instance")) (include "holdfast.masterFlag" (list $root "instance")) -}}
{{- $way := ternary "Swap its image instead" (printf "Upgrade that release instead: helm upgrade %s -n %s" $release $releaseNamespace) (empty $release) -}}
{{- include "holdfast.fault" (list $check (printf "Deployment %s/%s runs %s with the same instance. The two would remove each other's labels, and NFD's uninstall hook removes them all. %s. Or keep them apart with --set master.instance=NAME." $live.metadata.namespace $live.metadata.name $program $way)) -}}
{{- end -}}
{{- end -}}
{{- end -}}

{{- define "holdfast.checkUpgrade" -}}
{{- $check := . }}{{ $root := .root -}}
{{- if $root.Values.postDeleteCleanup -}}
{{- include "holdfast.fault" (list $check "postDeleteCleanup is true, as it is in NFD's defaults, which --reuse-values carries over: uninstalling would remove every label. Pass --set postDeleteCleanup=false. A later upgrade can turn it on.") -}}
{{- end -}}
{{- range $role, $live := .nfd -}}
{{- include "holdfast.checkNames" (list $check $role $live) -}}
{{- include "holdfast.checkSettings" (list $check $role $live) -}}
{{- end -}}
{{- include "holdfast.checkOwners" . -}}
{{- range list "nodefeaturerules.nfd.k8s-sigs.io" "noderesourcetopologies.topology.node.k8s.io" -}}
{{- $annotations := (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" .).metadata | default dict | dig "annotations" dict -}}
{{- if and (eq (get $annotations "meta.helm.sh/release-name") $root.Release.Name) (ne (get $annotations "helm.sh/resource-policy") "keep") -}}
{{- include "holdfast.fault" (list $check (printf "The CRD %s is part of the release, and would be deleted with its objects. First run: kubectl annotate crd %s helm.sh/resource-policy=keep" . .)) -}}
{{- end -}}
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
{{- include "holdfast.fault" (list $check (printf "NFD's workloads would be replaced under other names, and deleting its DaemonSet deletes its reports. Pass --set nameOverride=%s,fullnameOverride=%s,namespaceOverride=%s" (get $selector "app.kubernetes.io/name") (trimSuffix (printf "-%s" $role) $live.metadata.name) $live.metadata.namespace)) -}}
{{- end -}}
{{- end -}}

{{/* Helm drops a release's values as soon as an upgrade sets any. It takes (check, role, workload). */}}
{{- define "holdfast.checkSettings" -}}
{{- $check := first . }}{{ $root := $check.root }}{{ $role := index . 1 }}{{ $live := last . -}}
{{- $lost := list -}}
{{- $data := (lookup "v1" "ConfigMap" $live.metadata.namespace (printf "%s-conf" $live.metadata.name)).data | default dict -}}
{{- $before := get $data (printf "nfd-%s.conf" $role) | fromYaml | default dict -}}
{{- $after := (get $root.Values $role).config | default dict | toYaml | fromYaml -}}
{{- if not (deepEqual (mergeOverwrite (deepCopy $after) $before) $after) }}{{ $lost = append $lost (printf "settings in %s.config" $role) }}{{ end -}}
{{- $arguments := include "holdfast.arguments" (list $root $role) | fromJsonArray -}}
{{- $harmless := "^--?((port|metrics|grpc-health|v|owner-refs|no-owner-refs|enable-leader-election|resync-period|nfd-api-parallelism|crd-controller|enable-nodefeature-api|server)(=|$)|feature-gates=(NodeFeatureAPI=true|[A-Za-z]+=false)$)" -}}
{{- $gatesMatter := eq $role "master" -}}
{{- range (first $live.spec.template.spec.containers).args -}}
{{- if not (or (has . $arguments) (regexMatch $harmless .) (and (not $gatesMatter) (contains "feature-gates" .))) }}{{ $lost = append $lost . }}{{ end -}}
{{- end -}}
{{- range $live.spec.template.spec.volumes -}}
{{- if and (eq ((.hostPath).path | default "") "/usr/src") (not $root.Values.worker.mountUsrSrc) }}{{ $lost = append $lost "mountUsrSrc" }}{{ end -}}
{{- end -}}
{{- with $lost -}}
{{- include "holdfast.fault" (list $check (printf "The %s would lose what NFD's runs with: %s. Pass --reset-then-reuse-values, or your values file, and change settings in a later upgrade." $role (join ", " .))) -}}
{{- end -}}
{{- end -}}

{{/* A report that only its pod owns goes with that pod, and a master of NFD then removes the node's labels. */}}
{{- define "holdfast.checkOwners" -}}
{{- if eq (include "holdfast.owners" .root) "pod" -}}
{{- include "holdfast.fault" (list . "With worker.ownerRefs=pod, a rollback would delete the reports while NFD's master runs. Pass --set worker.ownerRefs=none. A later upgrade can change it.") -}}
{{- end -}}
{{- if and .nfd.worker .nfd.master .nfd.master.spec.replicas -}}
{{- if eq (include "holdfast.flagValue" (list ((first .nfd.worker.spec.template.spec.containers).args | default list) "owner-refs")) "pod" -}}
{{- include "holdfast.fault" (list . (printf "NFD's reports go with their pods, while its master may still be running. First run: kubectl -n %s delete deployment %s --cascade=foreground" .nfd.master.metadata.namespace .nfd.master.metadata.name)) -}}
{{- end -}}
{{- end -}}
{{- end -}}
