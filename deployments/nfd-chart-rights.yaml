# The rights that Holdfast needs beyond those of NFD's chart, for running its image under that chart.
#
#   export NAMESPACE=gpu-operator MASTER_ACCOUNT=node-feature-discovery WORKER_ACCOUNT=node-feature-discovery
#   export TOPOLOGY_ACCOUNT=gpu-operator-node-feature-discovery-topology-updater
#   envsubst < nfd-chart-rights.yaml | kubectl apply -f -
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: holdfast-master-extra.${NAMESPACE}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [watch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [nodefeatures.nfd.k8s-sigs.io, nodefeaturerules.nfd.k8s-sigs.io, nodefeaturegroups.nfd.k8s-sigs.io]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: holdfast-master-extra.${NAMESPACE}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "holdfast-master-extra.${NAMESPACE}"}
subjects:
  - {kind: ServiceAccount, name: "${MASTER_ACCOUNT}", namespace: "${NAMESPACE}"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: holdfast-master-extra
  namespace: ${NAMESPACE}
rules:
  - {apiGroups: [apps], resources: [daemonsets], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: holdfast-master-extra
  namespace: ${NAMESPACE}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: holdfast-master-extra}
subjects:
  - {kind: ServiceAccount, name: "${MASTER_ACCOUNT}", namespace: "${NAMESPACE}"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: holdfast-worker-extra
  namespace: ${NAMESPACE}
rules:
  - {apiGroups: [nfd.k8s-sigs.io], resources: [nodefeatures], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: holdfast-worker-extra
  namespace: ${NAMESPACE}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: holdfast-worker-extra}
subjects:
  - {kind: ServiceAccount, name: "${WORKER_ACCOUNT}", namespace: "${NAMESPACE}"}
---
# These two matter only with a topology updater.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: holdfast-topology-extra.${NAMESPACE}
rules:
  - {apiGroups: [topology.node.k8s.io], resources: [noderesourcetopologies], verbs: [list, watch, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: holdfast-topology-extra.${NAMESPACE}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "holdfast-topology-extra.${NAMESPACE}"}
subjects:
  - {kind: ServiceAccount, name: "${TOPOLOGY_ACCOUNT}", namespace: "${NAMESPACE}"}
