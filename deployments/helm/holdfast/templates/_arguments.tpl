{{/* Each component's flags, as a YAML list. */}}

{{- define "holdfast.flags.master" -}}
{{- with .Values.master }}
- -enable-leader-election
{{- with .instance }}
- {{ printf "-instance=%s" . | quote }}
{{- end }}
{{- with .extraLabelNs }}
- {{ printf "-extra-label-ns=%s" (join "," .) | quote }}
{{- end }}
{{- with .denyLabelNs }}
- {{ printf "-deny-label-ns=%s" (join "," .) | quote }}
{{- end }}
{{- if .enableTaints }}
- -enable-taints
{{- end }}
{{- with .resyncPeriod }}
- -resync-period={{ . }}
{{- end }}
{{- with .nfdApiParallelism }}
- -nfd-api-parallelism={{ int . }}
{{- end }}
{{- end }}
{{- range $gate, $on := omit (.Values.featureGates | default dict) "NodeFeatureAPI" }}
- -feature-gates={{ $gate }}={{ $on }}
{{- end }}
{{- end -}}

{{- define "holdfast.flags.worker" -}}
- -owner-refs={{ include "holdfast.owners" . }}
{{- if include "holdfast.sharing" . }}
- -share-features
{{- end }}
{{- end -}}

{{- define "holdfast.flags.gc" -}}
- -gc-interval={{ .Values.gc.interval | default "1h" }}
{{- end -}}

{{- define "holdfast.flags.topologyUpdater" -}}
{{- with .Values.topologyUpdater }}
- -sleep-interval={{ .updateInterval | default "3s" }}
- {{ printf "-watch-namespace=%s" (.watchNamespace | default "*") | quote }}
- {{ printf "-podresources-socket=/host-var/lib/kubelet-podresources/%s" (include "holdfast.kubeletSocket" . | base) | quote }}
{{- if not .podSetFingerprint }}
- -pods-fingerprint=false
{{- end }}
{{- if not .kubeletStateDir }}
- -kubelet-state-dir=
{{- end }}
{{- if .kubeletConfigPath }}
- -kubelet-config-uri=file:///host-var/kubelet-config
{{- end }}
{{- if .kubeletInsecureTLS }}
- -kubelet-insecure-tls
{{- end }}
{{- end }}
{{- end -}}

{{/* All of a component's arguments, as a JSON list. */}}
{{- define "holdfast.arguments" -}}
{{- $root := first . }}{{ $role := last . }}{{ $values := get $root.Values $role -}}
{{- $flags := include (printf "holdfast.flags.%s" $role) $root | fromYamlArray -}}
{{- concat (list (kebabcase $role) (printf "-port=%s" (include "holdfast.port" .))) $flags ($values.extraArgs | default list | toStrings) | toJson -}}
{{- end -}}

{{- define "holdfast.port" -}}
{{- (get (first .).Values (last .)).port | default 8080 | int -}}
{{- end -}}

{{/* The ownership policy, as the flag takes it. */}}
{{- define "holdfast.owners" -}}
{{- $words := list -}}
{{- range .Values.worker.ownerRefs | default "none" | toStrings -}}
{{- $words = append $words (ternary "daemonset" . (eq . "ds")) -}}
{{- end -}}
{{- $words | uniq | join "," -}}
{{- end -}}

{{/* The last value that a list of arguments gives to a flag. It takes (arguments, flag). */}}
{{- define "holdfast.flagValue" -}}
{{- $flag := last . }}{{ $value := "" }}{{ $previous := "" -}}
{{- range first . -}}
{{- if regexMatch (printf "^--?%s=" $flag) . }}{{ $value = (splitn "=" 2 .)._1 }}{{ end -}}
{{- if regexMatch (printf "^--?%s$" $flag) $previous }}{{ $value = . }}{{ end -}}
{{- $previous = . -}}
{{- end -}}
{{- $value -}}
{{- end -}}

{{- define "holdfast.masterFlag" -}}
{{- include "holdfast.flagValue" (list (include "holdfast.arguments" (list (first .) "master") | fromJsonArray) (last .)) -}}
{{- end -}}

{{/* The key of the startup taint, found as the master finds it. */}}
{{- define "holdfast.startupTaint" -}}
{{- $taint := "" -}}
{{- range list .Values.master.config (include "holdfast.masterFlag" (list . "options") | fromYaml) -}}
{{- range $key, $value := . }}{{ if eq (lower $key) "startuptaint" }}{{ $taint = $value }}{{ end }}{{ end -}}
{{- end -}}
{{- include "holdfast.masterFlag" (list . "startup-taint") | default $taint | default "" -}}
{{- end -}}

{{/*
"true" if workers share their kernel configs. NFD's master cannot read such reports, so unless the owner says otherwise
an upgrade keeps what runs, and only a new install that is not forced in beside NFD shares. With no cluster to ask, only the name tells a new install.
*/}}
{{- define "holdfast.sharing" -}}
{{- $share := .Values.worker.shareFeatures -}}
{{- if not (kindIs "bool" $share) -}}
{{- $share = false -}}
{{- if .Release.IsUpgrade -}}
{{- $live := lookup "apps/v1" "DaemonSet" (include "holdfast.namespace" .) (include "holdfast.componentName" (list . "worker")) -}}
{{- if $live }}{{ $share = has "-share-features" (include "holdfast.liveArguments" $live | fromJsonArray) }}{{ end -}}
{{- else if not (.Values.migration).force -}}
{{- $share = contains "holdfast" .Release.Name -}}
{{- if not $share }}{{ $share = lookup "v1" "Namespace" "" "kube-system" }}{{ end -}}
{{- end -}}
{{- end -}}
{{- if $share }}true{{ end -}}
{{- end -}}
