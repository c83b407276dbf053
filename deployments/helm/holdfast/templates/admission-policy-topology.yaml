{{- if and (include "holdfast.policiesOn" .) (.Values.topologyUpdater).enable }}
{{- $account := include "holdfast.serviceAccount" (list . "topologyUpdater") }}
{{- $namespace := include "holdfast.namespace" . }}
{{- $name := printf "%s.%s" (include "holdfast.componentName" (list . "topologyUpdater")) $namespace }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "holdfast.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [topology.node.k8s.io]
        apiVersions: ["*"]
        resources: [noderesourcetopologies]
        {{- /* gc deletes those of other nodes. */}}
        operations: [CREATE, UPDATE{{ if ne $account (include "holdfast.serviceAccount" (list . "gc")) }}, DELETE{{ end }}]
  matchConditions:
    - name: by-the-updater
      expression: request.userInfo.username == 'system:serviceaccount:{{ $namespace }}:{{ $account }}'
  validations:
    - expression: >-
        (object != null ? object : oldObject).metadata.name == request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][?0].orValue('')
      reason: Forbidden
      message: a topology updater may write only the NodeResourceTopology of the node that its pod is on
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "holdfast.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
