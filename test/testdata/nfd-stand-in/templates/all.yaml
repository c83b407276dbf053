{{- $name := .Values.fullnameOverride | default (printf "%s-%s" .Release.Name .Chart.Name) }}
{{- range $role, $kind := dict "master" "Deployment" "worker" "DaemonSet" }}
{{- $values := get $.Values $role }}
{{- $selector := dict "app.kubernetes.io/name" $.Chart.Name "app.kubernetes.io/instance" $.Release.Name "role" $role }}
{{- $account := ternary $name (printf "%s-worker" $name) (eq $role "master") }}
{{- $scope := ternary "ClusterRole" "Role" (eq $role "master") }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ $account }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $scope }}
metadata: {name: {{ $account }}}
rules:
  {{- if eq $role "master" }}
  - {apiGroups: [""], resources: [nodes, nodes/status], verbs: [get, list, patch, update]}
  - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
  - {apiGroups: [nfd.k8s-sigs.io], resources: [nodefeatures, nodefeaturerules, nodefeaturegroups], verbs: [get, list, watch]}
  {{- else }}
  - {apiGroups: [nfd.k8s-sigs.io], resources: [nodefeatures], verbs: [create, get, update, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $scope }}Binding
metadata: {name: {{ $account }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $scope }}, name: {{ $account }}}
subjects: [{kind: ServiceAccount, name: {{ $account }}, namespace: {{ $.Release.Namespace }}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ $name }}-{{ $role }}-conf}
data: {nfd-{{ $role }}.conf: {{ toYaml $values.config | quote }}}
---
apiVersion: apps/v1
kind: {{ $kind }}
metadata: {name: {{ $name }}-{{ $role }}}
spec:
  selector: {matchLabels: {{ toJson $selector }}}
  template:
    metadata: {labels: {{ toJson $selector }}}
    spec:
      serviceAccountName: {{ $account }}
      containers:
        - name: {{ $role }}
          image: {{ $.Values.image.repository }}:{{ $.Values.image.tag | default $.Chart.AppVersion }}
          command: [nfd-{{ $role }}]
          args:
            - -port=8080
            {{- with $values.ownerRefs }}
            - -owner-refs={{ join "," . }}
            {{- end }}
            {{- with $values.extraArgs }}{{ toYaml . | nindent 12 }}{{ end }}
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
          volumeMounts:
            - {name: nfd-{{ $role }}-conf, mountPath: /etc/kubernetes/node-feature-discovery}
            {{- if eq $role "worker" }}
            - {name: host-boot, mountPath: /host-boot, readOnly: true}
            - {name: host-sys, mountPath: /host-sys, readOnly: true}
            {{- end }}
      volumes:
        - {name: nfd-{{ $role }}-conf, configMap: {name: {{ $name }}-{{ $role }}-conf}}
        {{- if eq $role "worker" }}
        - {name: host-boot, hostPath: {path: /boot}}
        - {name: host-sys, hostPath: {path: /sys}}
        {{- end }}
{{- end }}
