{{/* Those of some keys that are set, as YAML. It takes (values, keys). Unlike `with`, it keeps false and 0. */}}
{{- define "holdfast.passOn" -}}
{{- $set := dict }}{{ $values := first . | default dict -}}
{{- range last . -}}
{{- $value := index $values . -}}
{{- if or $value (has (kindOf $value) (list "bool" "float64" "int64" "int")) }}{{ $_ := set $set . $value }}{{ end -}}
{{- end -}}
{{- with $set }}{{ toYaml . }}{{ end -}}
{{- end -}}

{{/* What a Deployment and a DaemonSet have in common, from their metadata on. */}}
{{- define "holdfast.workload" -}}
{{- $root := first . }}{{ $role := last . }}{{ $values := get $root.Values $role -}}
{{- $onEveryNode := has $role (list "worker" "topologyUpdater") -}}
metadata:
  {{- include "holdfast.metadata" (list $root (include "holdfast.componentName" .)) | nindent 2 }}
    role: {{ kebabcase $role }}
  {{- with ternary $values.daemonsetAnnotations $values.deploymentAnnotations $onEveryNode }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- if $onEveryNode }}
  updateStrategy: {{ $values.updateStrategy | default dict | toJson }}
  {{- else }}
  replicas: {{ dig "replicaCount" 1 $values | int }}
  {{- end }}
  {{- with include "holdfast.passOn" (list $values (list "revisionHistoryLimit")) }}
  {{ . }}
  {{- end }}
  selector:
    matchLabels: {{- include "holdfast.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "holdfast.selector" . | fromYaml) ($values.labels | default dict) | toYaml | nindent 8 }}
      {{- $annotations := $values.annotations | default dict | deepCopy }}
      {{- if ne $role "gc" }}
      {{- $hashed := ternary (toYaml $values.config) (include "holdfast.configMap" .) (not (not $root.Values.checksumValuesOnly)) }}
      {{- $_ := set $annotations "checksum/config" (sha256sum $hashed) }}
      {{- end }}
      {{- with $annotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "holdfast.serviceAccount" . | quote }}
      {{- include "holdfast.placement" . | nindent 6 }}
      {{- with $values.initContainers }}
      initContainers: {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: {{ kebabcase $role }}
          {{- include "holdfast.container" . | nindent 10 }}
          args: {{- include "holdfast.arguments" . | fromJsonArray | toYaml | nindent 12 }}
          ports:
            - {name: http, containerPort: {{ include "holdfast.port" . }}}
          {{- include "holdfast.probes" . | trim | nindent 10 }}
{{- end -}}

{{/* The part of a pod's spec that says where and how it runs. */}}
{{- define "holdfast.placement" -}}
{{- $root := first . }}{{ $role := last . }}{{ $values := get $root.Values $role -}}
{{- $spec := pick $values "hostNetwork" "hostUsers" "dnsPolicy" "nodeSelector" "affinity" "tolerations" -}}
{{- $_ := set $spec "securityContext" $values.podSecurityContext -}}
{{- $_ := set $spec "priorityClassName" ($values.priorityClassName | default $root.Values.priorityClassName) -}}
{{- $_ := set $spec "imagePullSecrets" ($root.Values.imagePullSecrets | default ($root.Values.global).imagePullSecrets) -}}
{{- if $spec.imagePullSecrets -}}
{{- $secrets := list -}}
{{- range $spec.imagePullSecrets }}{{ $secrets = append $secrets (ternary (dict "name" .) . (kindIs "string" .)) }}{{ end -}}
{{- $_ := set $spec "imagePullSecrets" $secrets -}}
{{- end -}}
{{- $taint := include "holdfast.startupTaint" $root -}}
{{- if and $taint (ne $role "gc") -}}
{{- $_ := set $spec "tolerations" (append ($spec.tolerations | default list) (dict "key" $taint "operator" "Exists") | uniq) -}}
{{- end -}}
enableServiceLinks: false
{{ include "holdfast.passOn" (list $spec (keys $spec)) }}
{{- end -}}

{{- define "holdfast.container" -}}
{{- $root := first . }}{{ $role := last . }}{{ $values := get $root.Values $role -}}
image: {{ include "holdfast.image" $root | quote }}
imagePullPolicy: {{ $root.Values.image.pullPolicy | default "IfNotPresent" }}
command: [holdfast]
terminationMessagePolicy: FallbackToLogsOnError
env:
  - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
  {{- if eq $role "worker" }}
  - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
  - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
  {{- else if eq $role "topologyUpdater" }}
  - {name: NODE_ADDRESS, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
  - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
  {{- end }}
  {{- with $values.extraEnvs }}{{ toYaml . | nindent 2 }}{{ end }}
resources: {{ $values.resources | default dict | toJson }}
{{- /* NFD's values have none for gc. */}}
securityContext: {{- dig "securityContext" $root.Values.master.securityContext $values | default dict | toYaml | nindent 2 }}
{{- end -}}

{{/* Only the timing is taken from the values: those of older NFD charts also name a handler. */}}
{{- define "holdfast.probes" -}}
{{- $values := get (first .).Values (last .) -}}
{{- range $probe, $path := dict "startupProbe" "/healthz" "livenessProbe" "/healthz" "readinessProbe" "/readyz" }}
{{- if or (ne $probe "startupProbe") $values.startupProbe }}
{{ $probe }}:
  httpGet: {path: {{ $path }}, port: http}
  {{- $timing := list "initialDelaySeconds" "periodSeconds" "timeoutSeconds" "failureThreshold" "successThreshold" }}
  {{- with include "holdfast.passOn" (list (index $values $probe) $timing) }}{{ nindent 2 . }}{{ end }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "holdfast.configMap" -}}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "holdfast.metadata" (list (first .) (printf "%s-conf" (include "holdfast.componentName" .))) | nindent 2 }}
data:
  nfd-{{ kebabcase (last .) }}.conf: | {{- (get (first .).Values (last .)).config | default dict | toYaml | nindent 4 }}
{{- end -}}
