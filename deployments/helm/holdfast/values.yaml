# The keys are those of Node Feature Discovery's chart, and a few more. docs/install.md has the differences.

image:
  # No image is published: build the Dockerfile, push it, and name it here.
  repository: holdfast
  # By default the chart's appVersion.
  tag: null
  pullPolicy: IfNotPresent
# If empty, global.imagePullSecrets.
imagePullSecrets: []

nameOverride: ""
fullnameOverride: ""
namespaceOverride: ""
priorityClassName: ""

# For example {NodeFeatureGroupAPI: true}.
featureGates: {}
# Restart pods only when their config changes, not when the chart's version does.
checksumValuesOnly: false

# If true, uninstalling removes every label, annotation, taint and extended resource that Holdfast manages.
postDeleteCleanup: false

admissionPolicy:
  # Let a worker or topology updater write only its own node's object. By default on where the cluster has the API: from 1.30.
  enable: null

migration:
  # Go ahead with an install or upgrade that the chart refuses because it could lose labels.
  force: false

prometheus:
  # A PodMonitor, for the Prometheus operator.
  enable: false
  scrapeInterval: 10s
  # A PrometheusRule with the alerts.
  alerts: false
  # Labels for those two.
  labels: {}
  # A ConfigMap with the dashboard, for Grafana's sidecar.
  dashboard: false

master:
  enable: true
  # The config file: see docs/configuration.md.
  config: null
  instance: null
  resyncPeriod: null
  nfdApiParallelism: null
  denyLabelNs: []
  extraLabelNs: []
  enableTaints: false
  extraArgs: []
  extraEnvs: []
  initContainers: []
  # One leads, and the others stand by.
  replicaCount: 1
  revisionHistoryLimit: null
  port: 8080
  hostNetwork: false
  hostUsers: null
  dnsPolicy: ClusterFirstWithHostNet
  resources:
    # Enough for 5,000 nodes: see docs/performance.md.
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 4Gi}
  podSecurityContext: {}
  securityContext: &restricted
    allowPrivilegeEscalation: false
    capabilities: {drop: [ALL]}
    readOnlyRootFilesystem: true
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  # Each probe takes initialDelaySeconds, periodSeconds, timeoutSeconds, failureThreshold and successThreshold.
  startupProbe: {failureThreshold: 30}
  livenessProbe: {}
  readinessProbe: {failureThreshold: 10}
  nodeSelector: {kubernetes.io/os: linux}
  # The startup taint, if the config names one, is tolerated as well.
  tolerations:
    - {key: node-role.kubernetes.io/control-plane, operator: Equal, value: "", effect: NoSchedule}
  affinity:
    nodeAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - weight: 1
          preference:
            matchExpressions:
              - {key: node-role.kubernetes.io/control-plane, operator: In, values: [""]}
  # These two are for the pods.
  annotations: {}
  labels: {}
  deploymentAnnotations: {}
  rbac: {create: true}
  serviceAccount: {create: true, name: null, annotations: {}}
  podDisruptionBudget: &budget
    enable: false
    # maxUnavailable, if given, takes its place.
    minAvailable: 1
    unhealthyPodEvictionPolicy: AlwaysAllow
  networkPolicy: &network
    enabled: false
    egress:
      - ports:
          - {port: 80, protocol: TCP}
          - {port: 443, protocol: TCP}
          - {port: 6443, protocol: TCP}
          - {port: 53, protocol: TCP}
          - {port: 53, protocol: UDP}
    ingress:
      - ports:
          - {port: http, protocol: TCP}

worker:
  enable: true
  # The config file: see docs/configuration.md.
  config: null
  # What owns each NodeFeature: none, or one or a list of pod, daemonset and node. Labels are safe under each.
  ownerRefs: none
  # Store each distinct kernel config once, not in every report. By default on for a new install, and unchanged by an upgrade.
  shareFeatures: null
  # Some distributions keep the kernel config only in /usr/src.
  mountUsrSrc: false
  extraArgs: []
  extraEnvs: []
  initContainers: []
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  revisionHistoryLimit: null
  priorityClassName: null
  port: 8080
  hostNetwork: false
  hostUsers: null
  dnsPolicy: ClusterFirstWithHostNet
  resources:
    requests: {cpu: 5m, memory: 32Mi}
    limits: {memory: 512Mi}
  podSecurityContext: {}
  securityContext: *restricted
  livenessProbe: {initialDelaySeconds: 10}
  readinessProbe: {failureThreshold: 10}
  nodeSelector: {kubernetes.io/os: linux}
  # Every taint. A list of your own replaces this one, and the startup taint is added to it.
  tolerations:
    - operator: Exists
  affinity: {}
  annotations: {}
  labels: {}
  daemonsetAnnotations: {}
  rbac: {create: true}
  serviceAccount: {create: true, name: null, annotations: {}}
  networkPolicy: *network

gc:
  enable: true
  interval: 1h
  extraArgs: []
  extraEnvs: []
  initContainers: []
  replicaCount: 1
  revisionHistoryLimit: null
  port: 8080
  hostNetwork: false
  hostUsers: null
  dnsPolicy: ClusterFirstWithHostNet
  resources:
    requests: {cpu: 10m, memory: 64Mi}
    limits: {memory: 1Gi}
  podSecurityContext: {}
  securityContext: *restricted
  livenessProbe: {initialDelaySeconds: 10}
  readinessProbe: {}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: []
  affinity: {}
  annotations: {}
  labels: {}
  deploymentAnnotations: {}
  rbac: {create: true}
  serviceAccount: {create: true, name: null, annotations: {}}
  podDisruptionBudget: *budget
  networkPolicy: *network

# See docs/topology.md.
topologyUpdater:
  enable: false
  # The CRD of NodeResourceTopology. Leave it off if a scheduler's chart brings that.
  createCRDs: false
  # The config file, such as {excludeList: {"*": [hugepages-2Mi]}}.
  config: null
  updateInterval: 60s
  watchNamespace: "*"
  podSetFingerprint: true
  # The kubelet's root directory. If empty, it is not mounted: changes show only after updateInterval,
  # and a certificate that the kubelet made itself cannot be verified.
  kubeletStateDir: /var/lib/kubelet
  # By default pod-resources/kubelet.sock in kubeletStateDir.
  kubeletPodResourcesSockPath: null
  # Read the kubelet's config from this file on the host, rather than ask the kubelet.
  kubeletConfigPath: null
  # Ask the kubelet without verifying its certificate.
  kubeletInsecureTLS: false
  extraArgs: []
  extraEnvs: []
  initContainers: []
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  revisionHistoryLimit: null
  priorityClassName: null
  port: 8080
  hostNetwork: false
  hostUsers: null
  dnsPolicy: ClusterFirstWithHostNet
  resources:
    requests: {cpu: 10m, memory: 40Mi}
    limits: {memory: 128Mi}
  podSecurityContext: {}
  securityContext:
    allowPrivilegeEscalation: false
    capabilities: {drop: [ALL]}
    readOnlyRootFilesystem: true
    # Only root can reach the kubelet's socket.
    runAsUser: 0
    seccompProfile: {type: RuntimeDefault}
  livenessProbe: {initialDelaySeconds: 10}
  readinessProbe: {failureThreshold: 10}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations:
    - operator: Exists
  affinity: {}
  annotations: {}
  labels: {}
  daemonsetAnnotations: {}
  rbac: {create: true}
  serviceAccount: {create: true, name: null, annotations: {}}
  networkPolicy:
    <<: *network
    egress:
      - ports:
          - {port: 443, protocol: TCP}
          - {port: 6443, protocol: TCP}
          - {port: 10250, protocol: TCP}
          - {port: 53, protocol: TCP}
          - {port: 53, protocol: UDP}
