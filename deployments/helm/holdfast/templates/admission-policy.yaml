{{- if and (include "holdfast.policiesOn" .) .Values.worker.enable }}
{{- $namespace := include "holdfast.namespace" . }}
{{- $name := printf "%s-worker.%s" (include "holdfast.fullname" .) $namespace }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "holdfast.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [nfd.k8s-sigs.io]
        apiVersions: ["*"]
        resources: [nodefeatures]
        {{- /* gc deletes the reports of other nodes. */}}
        operations: [CREATE, UPDATE{{ if not (include "holdfast.sharesWorkerAccount" (list . "gc")) }}, DELETE{{ end }}]
  matchConditions:
    - name: by-the-worker
      expression: request.userInfo.username == 'system:serviceaccount:{{ $namespace }}:{{ include "holdfast.serviceAccount" (list . "worker") }}'
  variables:
    - name: node
      expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][?0].orValue('')
    - name: report
      expression: "object != null ? object : oldObject"
    - name: label
      expression: variables.report.metadata.?labels[?'nfd.node.kubernetes.io/node-name'].orValue('')
    - name: annotation
      expression: variables.report.metadata.?annotations[?'nfd.node.kubernetes.io/node-name'].orValue(variables.node)
  validations:
    - expression: variables.node != ''
      reason: Forbidden
      message: the worker's service account needs a token that is bound to a pod on a node
    - expression: variables.report.metadata.name == variables.node && request.namespace == '{{ $namespace }}'
      reason: Forbidden
      messageExpression: "'node ' + variables.node + ' may write only the NodeFeature {{ $namespace }}/' + variables.node"
    {{- /* A long name is shortened with a hash, which the master checks against the object's name or annotation. */}}
    - expression: >-
        object == null || variables.annotation == variables.node &&
        (size(variables.node) <= 63 ? variables.label == variables.node : variables.label.startsWith(variables.node.substring(0, 46) + '_'))
      reason: Forbidden
      messageExpression: "'node ' + variables.node + ' may describe only itself, and nfd.node.kubernetes.io/node-name must name it'"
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
