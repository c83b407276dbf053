{{/*
Refuses an install or upgrade that could lose labels, judging by what runs in the cluster now.
Each check adds lines to .faults. Where there is no cluster, as with `helm template`, none finds anything.
*/}}
{{- define "holdfast.checkMigration" -}}
{{- $check := dict "root" . "faults" list "own" dict "others" list "fromNFD" false -}}
{{- if not (include "holdfast.rolledOut" .) -}}
{{- range $kind := list "Deployment" "DaemonSet" -}}
{{- range (lookup "apps/v1" $kind "" "").items -}}
{{- include "holdfast.sortWorkload" (list $check .) -}}
{{- end -}}
{{- end -}}
{{- include "holdfast.findNFDPods" $check -}}
{{- if $check.fromNFD }}{{ include "holdfast.checkUpgrade" $check }}{{ end -}}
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

{{/* Which of NFD's or Holdfast's programs a pod's spec runs, if any: such as "nfd-master" or "holdfast master". */}}
{{- define "holdfast.programOf" -}}
{{- range .containers -}}
{{- $words := concat (.command | default list) (.args | default list) -}}
{{- $line := printf "%s %s " (first $words | default "" | base) (rest $words | default list | join " ") -}}
{{- regexFind "^(nfd-|holdfast )(master|worker|gc|topology-updater|topology-gc) " $line | trim -}}
{{- end -}}
{{- end -}}

{{/* "true" if the release runs only Holdfast. That spares the usual upgrade a look at the whole cluster. */}}
{{- define "holdfast.rolledOut" -}}
{{- $done := true -}}
{{- range $role, $kind := dict "master" "Deployment" "worker" "DaemonSet" -}}
{{- $live := lookup "apps/v1" $kind (include "holdfast.namespace" $) (include "holdfast.componentName" (list $ $role)) -}}
{{- if not (and $live (eq (include "holdfast.programOf" $live.spec.template.spec) (printf "holdfast %s" $role))) -}}
{{- $done = false -}}
{{- else if or
  (ne (int $live.status.observedGeneration) (int $live.metadata.generation))
  (ne (int $live.status.replicas) (int $live.status.updatedReplicas))
  (ne (int $live.status.currentNumberScheduled) (int $live.status.updatedNumberScheduled)) -}}
{{- $done = false -}}
{{- end -}}
{{- end -}}
{{- if $done }}true{{ end -}}
{{- end -}}

{{/* Files a workload as this release's or a rival's. It takes (check, workload). */}}
{{- define "holdfast.sortWorkload" -}}
{{- $check := first . }}{{ $root := $check.root }}{{ $live := last . -}}
{{- $program := include "holdfast.programOf" $live.spec.template.spec -}}
{{- $release := dig "annotations" "meta.helm.sh/release-name" "" $live.metadata -}}
{{- $releaseNamespace := dig "annotations" "meta.helm.sh/release-namespace" "" $live.metadata -}}
{{- if $live.metadata.deletionTimestamp -}}
{{- else if and (eq $release $root.Release.Name) (eq $releaseNamespace $root.Release.Namespace) -}}
{{- if $program }}{{ $_ := set $check.own (regexReplaceAll "^(nfd-|holdfast )" $program "") $live }}{{ end -}}
{{- if not $program }}{{ $_ := set $check "others" (append $check.others $live.metadata.name) }}{{ end -}}
{{- if hasPrefix "nfd-" $program }}{{ $_ := set $check "fromNFD" true }}{{ end -}}
{{- else if and $root.Release.IsInstall $root.Values.master.enable -}}
{{- $who := printf "%s/%s" $live.metadata.namespace $live.metadata.name -}}
{{- if eq $program "nfd-master" -}}
{{- $way := "Swap its image instead." -}}
{{- with $release }}{{ $way = printf "If the release %s in %s is NFD alone, upgrade it to this chart instead. If NFD is only a part of it, swap NFD's image." . $releaseNamespace }}{{ end -}}
{{- include "holdfast.fault" (list $check (printf "NFD is installed, as %s. The two would manage the same labels, and NFD's uninstall hook removes them all. %s" $who $way)) -}}
{{- else if eq $program "holdfast master" -}}
{{- $instance := include "holdfast.flagValue" (list (include "holdfast.liveArguments" $live | fromJsonArray) "instance") -}}
{{- if or (eq $live.metadata.namespace (include "holdfast.namespace" $root)) (eq $instance (include "holdfast.masterFlag" (list $root "instance"))) -}}
{{- include "holdfast.fault" (list $check (printf "Holdfast is installed, as %s. A second installation needs a namespace and a master.instance of its own." $who)) -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}

{{- define "holdfast.liveArguments" -}}
{{- (first .spec.template.spec.containers).args | default list | toJson -}}
{{- end -}}

{{/* An upgrade that is stuck, as on an image that cannot be pulled, leaves NFD running under Holdfast's templates. */}}
{{- define "holdfast.findNFDPods" -}}
{{- if and .own (not .fromNFD) -}}
{{- range (lookup "v1" "Pod" (values .own | first).metadata.namespace "").items -}}
{{- if and
  (eq (dig "labels" "app.kubernetes.io/instance" "" .metadata) $.root.Release.Name)
  (hasPrefix "nfd-" (include "holdfast.programOf" .spec)) (not .metadata.deletionTimestamp) -}}
{{- $_ := set $ "fromNFD" true -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}
