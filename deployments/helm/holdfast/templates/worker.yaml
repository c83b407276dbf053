{{- if .Values.worker.enable }}
{{- $worker := list . "worker" }}
{{- $mounts := include "holdfast.hostMounts" . | fromYaml }}
{{ include "holdfast.configMap" $worker }}
---
apiVersion: apps/v1
kind: DaemonSet
{{ include "holdfast.workload" $worker }}
          volumeMounts:
            - {name: nfd-worker-conf, mountPath: /etc/kubernetes/node-feature-discovery, readOnly: true}
            {{- range $name, $path := $mounts }}
            - {name: {{ $name }}, mountPath: {{ $path.pod }}, readOnly: true}
            {{- end }}
      volumes:
        - name: nfd-worker-conf
          configMap: {name: {{ include "holdfast.componentName" $worker }}-conf}
        {{- range $name, $path := $mounts }}
        - name: {{ $name }}
          hostPath: {path: {{ $path.host }}}
        {{- end }}
{{- end }}
