{{- if .Values.master.enable }}
{{- $master := list . "master" }}
{{ include "holdfast.configMap" $master }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "holdfast.workload" $master }}
          volumeMounts:
            - {name: nfd-master-conf, mountPath: /etc/kubernetes/node-feature-discovery, readOnly: true}
      volumes:
        - name: nfd-master-conf
          configMap: {name: {{ include "holdfast.componentName" $master }}-conf}
{{- end }}
