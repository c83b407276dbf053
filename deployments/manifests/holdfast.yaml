# Generated from the Helm chart by make generate.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "holdfast"
  namespace: "holdfast"
  labels:
    app.kubernetes.io/name: "holdfast"
    app.kubernetes.io/instance: "holdfast"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "holdfast-worker"
  namespace: "holdfast"
  labels:
    app.kubernetes.io/name: "holdfast"
    app.kubernetes.io/instance: "holdfast"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "holdfast-gc"
  namespace: "holdfast"
  labels:
    app.kubernetes.io/name: "holdfast"
    app.kubernetes.io/instance: "holdfast"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: "holdfast-master-conf"
  namespace: "holdfast"
  labels:
    app.kubernetes.io/name: "holdfast"
    app.kubernetes.io/instance: "holdfast"
data:
  nfd-master.conf: |
    {}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: "holdfast-worker-conf"
  namespace: "holdfast"
  labels:
    app.kubernetes.io/name: "holdfast"
    app.kubernetes.io/instance: "holdfast"
data:
  nfd-worker.conf: |
    {}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: holdfast
    app.kubernetes.io/name: holdfast
  name: holdfast
rules:
  - apiGroups:
    - ""
    resources:
    - nodes
    verbs:
    - list
    - watch
    - patch
  - apiGroups:
    - ""
    resources:
    - nodes/status
    verbs:
    - patch
  - apiGroups:
    - ""
    resources:
    - events
    verbs:
    - create
    - patch
  - apiGroups:
    - nfd.k8s-sigs.io
    resources:
    - nodefeatures
    - nodefeaturerules
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - holdfast-k8s.github.io
    resources:
    - featuresets
    verbs:
    - list
    - watch
  - apiGroups:
    - apiextensions.k8s.io
    resourceNames:
    - nodefeatures.nfd.k8s-sigs.io
    - nodefeaturerules.nfd.k8s-sigs.io
    - nodefeaturegroups.nfd.k8s-sigs.io
    resources:
    - customresourcedefinitions
    verbs:
    - get
    - list
    - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: holdfast
    app.kubernetes.io/name: holdfast
  name: holdfast-gc
rules:
  - apiGroups:
    - ""
    resources:
    - nodes
    verbs:
    - list
    - watch
  - apiGroups:
    - nfd.k8s-sigs.io
    resources:
    - nodefeatures
    verbs:
    - list
    - delete
  - apiGroups:
    - holdfast-k8s.github.io
    resources:
    - featuresets
    verbs:
    - list
    - delete
  - apiGroups:
    - topology.node.k8s.io
    resources:
    - noderesourcetopologies
    verbs:
    - list
    - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: holdfast
    app.kubernetes.io/name: holdfast
  name: holdfast
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "holdfast"}
subjects:
  - {kind: ServiceAccount, name: "holdfast", namespace: "holdfast"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: holdfast
    app.kubernetes.io/name: holdfast
  name: holdfast-gc
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "holdfast-gc"}
subjects:
  - {kind: ServiceAccount, name: "holdfast-gc", namespace: "holdfast"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/instance: holdfast
    app.kubernetes.io/name: holdfast
  name: holdfast
  namespace: holdfast
rules:
  - apiGroups:
    - coordination.k8s.io
    resources:
    - leases
    verbs:
    - create
  - apiGroups:
    - coordination.k8s.io
    resourceNames:
    - nfd-master.nfd.kubernetes.io
    resources:
    - leases
    verbs:
    - get
    - update
  - apiGroups:
    - apps
    resources:
    - daemonsets
    verbs:
    - list
  - apiGroups:
    - holdfast-k8s.github.io
    resources:
    - featuresets
    verbs:
    - create
    - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/instance: holdfast
    app.kubernetes.io/name: holdfast
  name: holdfast-worker
  namespace: holdfast
rules:
  - apiGroups:
    - nfd.k8s-sigs.io
    resources:
    - nodefeatures
    verbs:
    - get
    - list
    - watch
    - create
    - update
    - delete
  - apiGroups:
    - holdfast-k8s.github.io
    resources:
    - featuresets
    verbs:
    - get
    - list
    - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: holdfast
    app.kubernetes.io/name: holdfast
  name: holdfast
  namespace: holdfast
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "holdfast"}
subjects:
  - {kind: ServiceAccount, name: "holdfast", namespace: "holdfast"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: holdfast
    app.kubernetes.io/name: holdfast
  name: holdfast-worker
  namespace: holdfast
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "holdfast-worker"}
subjects:
  - {kind: ServiceAccount, name: "holdfast-worker", namespace: "holdfast"}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: "holdfast-worker"
  namespace: "holdfast"
  labels:
    app.kubernetes.io/name: "holdfast"
    app.kubernetes.io/instance: "holdfast"
    role: worker
spec:
  updateStrategy: {"rollingUpdate":{"maxUnavailable":"10%"}}
  selector:
    matchLabels:
      app.kubernetes.io/name: "holdfast"
      app.kubernetes.io/instance: "holdfast"
      role: worker
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: holdfast
        app.kubernetes.io/name: holdfast
        role: worker
    spec:
      serviceAccountName: "holdfast-worker"
      enableServiceLinks: false
      dnsPolicy: ClusterFirstWithHostNet
      hostNetwork: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
      - operator: Exists
      containers:
        - name: worker
          image: "holdfast:v0.1.0"
          imagePullPolicy: IfNotPresent
          command: [holdfast]
          terminationMessagePolicy: FallbackToLogsOnError
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
          resources: {"limits":{"memory":"512Mi"},"requests":{"cpu":"5m","memory":"32Mi"}}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
          args:
            - worker
            - -port=8080
            - -owner-refs=none
            - -share-features
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            initialDelaySeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            failureThreshold: 10
          volumeMounts:
            - {name: nfd-worker-conf, mountPath: /etc/kubernetes/node-feature-discovery, readOnly: true}
            - {name: features-d, mountPath: /etc/kubernetes/node-feature-discovery/features.d/, readOnly: true}
            - {name: host-boot, mountPath: /host-boot, readOnly: true}
            - {name: host-lib, mountPath: /host-lib, readOnly: true}
            - {name: host-os-release, mountPath: /host-etc/os-release, readOnly: true}
            - {name: host-proc-swaps, mountPath: /host-proc/swaps, readOnly: true}
            - {name: host-sys, mountPath: /host-sys, readOnly: true}
            - {name: host-usr-lib, mountPath: /host-usr/lib, readOnly: true}
      volumes:
        - name: nfd-worker-conf
          configMap: {name: holdfast-worker-conf}
        - name: features-d
          hostPath: {path: "/etc/kubernetes/node-feature-discovery/features.d/"}
        - name: host-boot
          hostPath: {path: "/boot"}
        - name: host-lib
          hostPath: {path: "/lib"}
        - name: host-os-release
          hostPath: {path: "/etc/os-release"}
        - name: host-proc-swaps
          hostPath: {path: "/proc/swaps"}
        - name: host-sys
          hostPath: {path: "/sys"}
        - name: host-usr-lib
          hostPath: {path: "/usr/lib"}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "holdfast-gc"
  namespace: "holdfast"
  labels:
    app.kubernetes.io/name: "holdfast"
    app.kubernetes.io/instance: "holdfast"
    role: gc
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: "holdfast"
      app.kubernetes.io/instance: "holdfast"
      role: gc
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: holdfast
        app.kubernetes.io/name: holdfast
        role: gc
    spec:
      serviceAccountName: "holdfast-gc"
      enableServiceLinks: false
      dnsPolicy: ClusterFirstWithHostNet
      hostNetwork: false
      nodeSelector:
        kubernetes.io/os: linux
      containers:
        - name: gc
          image: "holdfast:v0.1.0"
          imagePullPolicy: IfNotPresent
          command: [holdfast]
          terminationMessagePolicy: FallbackToLogsOnError
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          resources: {"limits":{"memory":"1Gi"},"requests":{"cpu":"10m","memory":"64Mi"}}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
          args:
            - gc
            - -port=8080
            - -gc-interval=1h
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            initialDelaySeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "holdfast-master"
  namespace: "holdfast"
  labels:
    app.kubernetes.io/name: "holdfast"
    app.kubernetes.io/instance: "holdfast"
    role: master
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: "holdfast"
      app.kubernetes.io/instance: "holdfast"
      role: master
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: holdfast
        app.kubernetes.io/name: holdfast
        role: master
    spec:
      serviceAccountName: "holdfast"
      enableServiceLinks: false
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - preference:
              matchExpressions:
              - key: node-role.kubernetes.io/control-plane
                operator: In
                values:
                - ""
            weight: 1
      dnsPolicy: ClusterFirstWithHostNet
      hostNetwork: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
      - effect: NoSchedule
        key: node-role.kubernetes.io/control-plane
        operator: Equal
        value: ""
      containers:
        - name: master
          image: "holdfast:v0.1.0"
          imagePullPolicy: IfNotPresent
          command: [holdfast]
          terminationMessagePolicy: FallbackToLogsOnError
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          resources: {"limits":{"memory":"4Gi"},"requests":{"cpu":"100m","memory":"256Mi"}}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
          args:
            - master
            - -port=8080
            - -enable-leader-election
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            failureThreshold: 10
          startupProbe:
            httpGet: {path: /healthz, port: http}
            failureThreshold: 30
          volumeMounts:
            - {name: nfd-master-conf, mountPath: /etc/kubernetes/node-feature-discovery, readOnly: true}
      volumes:
        - name: nfd-master-conf
          configMap: {name: holdfast-master-conf}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: holdfast-worker.holdfast
  labels:
    app.kubernetes.io/name: "holdfast"
    app.kubernetes.io/instance: "holdfast"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [nfd.k8s-sigs.io]
        apiVersions: ["*"]
        resources: [nodefeatures]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    - name: by-the-worker
      expression: request.userInfo.username == 'system:serviceaccount:holdfast:holdfast-worker'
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
    - expression: variables.report.metadata.name == variables.node && request.namespace == 'holdfast'
      reason: Forbidden
      messageExpression: "'node ' + variables.node + ' may write only the NodeFeature holdfast/' + variables.node"
    - expression: >-
        object == null || variables.annotation == variables.node &&
        (size(variables.node) <= 63 ? variables.label == variables.node : variables.label.startsWith(variables.node.substring(0, 46) + '_'))
      reason: Forbidden
      messageExpression: "'node ' + variables.node + ' may describe only itself, and nfd.node.kubernetes.io/node-name must name it'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: holdfast-worker.holdfast
  labels:
    app.kubernetes.io/name: "holdfast"
    app.kubernetes.io/instance: "holdfast"
spec:
  policyName: holdfast-worker.holdfast
  validationActions: [Deny]
