{{/* The keys in the values that this chart does not read, as a JSON list. */}}
{{- define "holdfast.ignoredKeys" -}}
{{- $component := list "enable" "extraArgs" "extraEnvs" "initContainers" "revisionHistoryLimit" "priorityClassName" "port" "hostNetwork" "hostUsers"
  "dnsPolicy" "resources" "podSecurityContext" "securityContext" "startupProbe" "livenessProbe" "readinessProbe" "nodeSelector"
  "tolerations" "affinity" "annotations" "labels" "rbac" "serviceAccount" "networkPolicy" -}}
{{- $deployment := concat $component (list "replicaCount" "deploymentAnnotations" "podDisruptionBudget") -}}
{{- $known := dict
  "image" (list "repository" "tag" "pullPolicy")
  "featureGates" (list "DisableAutoPrefix" "NodeFeatureGroupAPI")
  "prometheus" (list "enable" "scrapeInterval" "labels" "alerts" "dashboard")
  "master" (concat $deployment (list "config" "instance" "resyncPeriod" "nfdApiParallelism" "denyLabelNs" "extraLabelNs" "enableTaints"))
  "worker" (concat $component (list "config" "ownerRefs" "shareFeatures" "mountUsrSrc" "updateStrategy" "daemonsetAnnotations"))
  "topologyUpdater" (concat $component (list "config" "createCRDs" "updateInterval" "watchNamespace" "podSetFingerprint" "kubeletStateDir"
    "kubeletConfigPath" "kubeletPodResourcesSockPath" "kubeletInsecureTLS" "updateStrategy" "daemonsetAnnotations"))
  "gc" (append $deployment "interval") -}}
{{- /* "enabled" and "global" are a parent chart's. */ -}}
{{- $whole := list "imagePullSecrets" "nameOverride" "fullnameOverride" "namespaceOverride" "priorityClassName" "checksumValuesOnly"
  "postDeleteCleanup" "admissionPolicy" "migration" "enabled" "global" -}}
{{- $ignored := list -}}
{{- range $key, $value := .Values -}}
{{- if hasKey $known $key -}}
{{- range $inner, $_ := $value -}}
{{- if not (has $inner (get $known $key)) }}{{ $ignored = append $ignored (printf "%s.%s" $key $inner) }}{{ end -}}
{{- end -}}
{{- else if not (has $key $whole) -}}
{{- $ignored = append $ignored $key -}}
{{- end -}}
{{- end -}}
{{- toJson $ignored -}}
{{- end -}}
