{{/*
Helpers that concern one component take the list (root, role). The role is its key in the values; names have it in kebab-case.

After --reuse-values from NFD, .Values has the defaults of that release's chart and none of this one's.
So a key that some NFD chart lacks is read in a way that copes with its absence.
*/}}

{{/*
The name is part of immutable selectors, and renaming NFD's DaemonSet would delete its reports. So only a release
that is called after Holdfast gets Holdfast's name. This needs no cluster, and so holds for `helm template` too.
*/}}
{{- define "holdfast.name" -}}
{{- $name := .Chart.Name -}}
{{- if and (eq $name "holdfast") (not (contains $name .Release.Name)) -}}
{{- $name = "node-feature-discovery" -}}
{{- end -}}
{{- .Values.nameOverride | default $name | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "holdfast.fullname" -}}
{{- $name := include "holdfast.name" . -}}
{{- $joined := ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) -}}
{{- .Values.fullnameOverride | default $joined | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "holdfast.namespace" -}}
{{- .Values.namespaceOverride | default .Release.Namespace -}}
{{- end -}}

{{- define "holdfast.componentName" -}}
{{- include "holdfast.fullname" (first .) }}-{{ kebabcase (last .) -}}
{{- end -}}

{{/* The name of a component's own service account and cluster role. The master's has no suffix. */}}
{{- define "holdfast.identityName" -}}
{{- ternary (include "holdfast.fullname" (first .)) (include "holdfast.componentName" .) (eq (last .) "master") -}}
{{- end -}}

{{- define "holdfast.serviceAccount" -}}
{{- $account := (get (first .).Values (last .)).serviceAccount | default dict -}}
{{- $account.name | default (ternary (include "holdfast.identityName" .) "default" (not (not $account.create))) -}}
{{- end -}}

{{- define "holdfast.releaseSelector" -}}
app.kubernetes.io/name: {{ include "holdfast.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "holdfast.selector" -}}
{{ include "holdfast.releaseSelector" (first .) }}
role: {{ kebabcase (last .) }}
{{- end -}}

{{- define "holdfast.labels" -}}
{{ include "holdfast.releaseSelector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | trunc 63 | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | trimSuffix "-" }}
{{- end -}}

{{/* The metadata of an object in the release's namespace. It takes (root, name). */}}
{{- define "holdfast.metadata" -}}
name: {{ last . | quote }}
namespace: {{ include "holdfast.namespace" (first .) | quote }}
labels: {{- include "holdfast.labels" (first .) | nindent 2 }}
{{- end -}}

{{- define "holdfast.image" -}}
{{- $tag := .Values.image.tag | default .Chart.AppVersion -}}
{{- .Values.image.repository }}:{{ ternary $tag (int64 $tag) (kindIs "string" $tag) -}}
{{- end -}}
