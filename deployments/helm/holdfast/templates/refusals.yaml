{{- $repository := .Values.image.repository }}
{{- $nfdImage := and (regexMatch "(^|/)(node-feature-discovery|nfd)[^/]*$" $repository) (not (contains "holdfast" $repository)) }}
{{- if $nfdImage }}
{{- fail (printf `

The image %s is NFD's, and this chart runs Holdfast.
Set image.repository and image.tag to your build of Holdfast, under a name with "holdfast" in it:
  --set image.repository=REGISTRY/holdfast --set image.tag=TAG
If it came from --reuse-values, also pass --set postDeleteCleanup=false.` $repository) }}
{{- end }}
{{- if not (.Values.migration).force }}
{{- include "holdfast.checkMigration" . }}
{{- end }}
