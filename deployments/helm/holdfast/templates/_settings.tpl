{{/*
Holdfast must take over with the settings that NFD runs with. They differ most often by accident:
Helm drops a release's values as soon as an upgrade sets any. It takes (check, role, workload).
*/}}
{{- define "holdfast.checkSettings" -}}
{{- $check := first . }}{{ $root := $check.root }}{{ $role := index . 1 }}{{ $live := last . -}}
{{- $values := get $root.Values $role }}{{ $differ := include "holdfast.droppedPlacement" . | fromYamlArray -}}
{{- $data := (lookup "v1" "ConfigMap" $live.metadata.namespace (printf "%s-conf" $live.metadata.name)).data | default dict -}}
{{- if ne (include "holdfast.labelConfig" (get $data (printf "nfd-%s.conf" $role))) (include "holdfast.labelConfig" (toYaml $values.config)) -}}
{{- $differ = append $differ (printf "%s.config" $role) -}}
{{- end -}}
{{- $before := include "holdfast.labelFlags" (list $role (include "holdfast.liveArguments" $live)) | fromJsonArray -}}
{{- $after := include "holdfast.labelFlags" (list $role (include "holdfast.arguments" (list $root $role))) | fromJsonArray -}}
{{- range concat $before $after -}}
{{- if and (has . $before) (has . $after) -}}
{{- else if hasPrefix "-share-features" . -}}
{{- include "holdfast.fault" (list $check "With shared features, NFD's master could not read the reports, now or after a rollback. Pass --set worker.shareFeatures=false. A later upgrade can turn it on.") -}}
{{- else if regexMatch "^--?(resource-labels=|(crd|featurerules)-controller=false)" . -}}
{{- include "holdfast.fault" (list $check (printf "Holdfast has nothing like %s: it applies every NodeFeatureRule, and makes extended resources only from those. First do without it under NFD." .)) -}}
{{- else -}}
{{- $differ = append $differ . -}}
{{- end -}}
{{- end -}}
{{- with $differ -}}
{{- include "holdfast.fault" (list $check (printf "The %s would not run as NFD's does, in: %s. Pass --reset-then-reuse-values, or your values file, and leave changes to a later upgrade." $role (join ", " .))) -}}
{{- end -}}
{{- end -}}

{{/* The text of a config file, less the settings that cannot rename or deny a label. */}}
{{- define "holdfast.labelConfig" -}}
{{- $config := omit (fromYaml . | default dict) "removalGrace" "missingReportGrace" "protectedLabels" "startupTaint" "maxRequestRate"
  "klog" "resyncPeriod" "nfdApiParallelism" "informerPageSize" "leaderElection" -}}
{{- $core := omit ($config.core | default dict) "sleepInterval" "klog" "ownerRefs" "noOwnerRefs" -}}
{{- list (omit $config "core" "sources") $core (omit ($config.sources | default dict) "network") | toJson -}}
{{- end -}}

{{/* The same for arguments. It takes (role, a JSON list), and gives a JSON list. */}}
{{- define "holdfast.labelFlags" -}}
{{- $role := first . }}{{ $kept := list }}{{ $isValue := false -}}
{{- $valued := list "port" "metrics" "grpc-health" "v" "owner-refs" "resync-period" "nfd-api-parallelism" "informer-page-size" "server"
  "ca-file" "key-file" "cert-file" "removal-grace" "missing-report-grace" "protected-labels" "startup-taint" "max-request-rate" | join "|" -}}
{{- $switches := "no-owner-refs|enable-leader-election|enable-nodefeature-api|verify-node-name" -}}
{{- $defaults := "(crd|featurerules)-controller=true|feature-gates=(NodeFeatureAPI=true|[A-Za-z]+=false)" -}}
{{- range last . | fromJsonArray -}}
{{- if not (or $isValue (eq . $role)
  (regexMatch (printf "^--?((%s|%s)(=|$)|(%s)$)" $valued $switches $defaults) .)
  (and (eq $role "worker") (contains "feature-gates" .))) -}}
{{- $kept = append $kept . -}}
{{- end -}}
{{- $isValue = regexMatch (printf "^--?(%s)$" $valued) . -}}
{{- end -}}
{{- toJson $kept -}}
{{- end -}}

{{/* The values that a live workload was made with and that are gone, as a YAML list. It takes (check, role, workload). */}}
{{- define "holdfast.droppedPlacement" -}}
{{- $root := (first .).root }}{{ $role := index . 1 }}{{ $live := last . }}{{ $values := get $root.Values $role -}}
{{- $before := $live.spec.template.spec }}{{ $after := include "holdfast.placement" (list $root $role) | fromYaml -}}
{{- range $key := list "nodeSelector" "imagePullSecrets" "priorityClassName" "hostNetwork" }}
{{- if and (get $before $key) (not (get $after $key)) }}
- {{ $key }}
{{- end }}
{{- end }}
{{- range $key, $_ := $before.nodeSelector }}
{{- if not (hasKey ($after.nodeSelector | default dict) $key) }}
- nodeSelector {{ $key }}
{{- end }}
{{- end }}
{{- if gt (int $live.spec.replicas) (dig "replicaCount" 1 $values | int) }}
- replicaCount
{{- end }}
{{- range $before.volumes }}
{{- if and (eq ((.hostPath).path | default "") "/usr/src") (not $values.mountUsrSrc) }}
- mountUsrSrc
{{- end }}
{{- end }}
{{- end -}}
