image: {repository: registry.k8s.io/nfd/node-feature-discovery, tag: null, pullPolicy: IfNotPresent}
fullnameOverride: ""
postDeleteCleanup: true
master: {enable: true, config: null, extraArgs: [], rbac: {create: true}, serviceAccount: {create: true}}
worker: {enable: true, config: null, extraArgs: [], rbac: {create: true}, serviceAccount: {create: true}, ownerRefs: [pod, ds], tolerations: []}
gc: {enable: false}
