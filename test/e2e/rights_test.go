package e2e

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

const (
	nfdGroup = "nfd.k8s-sigs.io"
	ownGroup = "holdfast-k8s.github.io"
)

// masterRights are those that docs/operations.md lists, less any on the given resources.
func masterRights(without ...string) cluster.Rights {
	return cluster.Rights{
		Cluster: slices.DeleteFunc([]rbacv1.PolicyRule{
			cluster.Rule("", "nodes", "list", "watch", "patch"),
			cluster.Rule("", "nodes/status", "patch"),
			cluster.Rule("", "namespaces", "list", "watch"),
			cluster.Rule("", "events", "create", "patch"),
			cluster.Rule(nfdGroup, "nodefeatures", "get", "list", "watch"),
			cluster.Rule(nfdGroup, "nodefeaturerules", "get", "list", "watch"),
			cluster.Rule(ownGroup, "featuresets", "list", "watch"),
			cluster.Rule("apiextensions.k8s.io", "customresourcedefinitions", "get", "list", "watch"),
		}, func(rule rbacv1.PolicyRule) bool { return slices.Contains(without, rule.Resources[0]) }),
		Namespaced: []rbacv1.PolicyRule{
			cluster.Rule("coordination.k8s.io", "leases", "create", "get", "update"),
			cluster.Rule(nfdGroup, "nodefeaturegroups", "get", "list", "watch"),
			cluster.Rule(nfdGroup, "nodefeaturegroups/status", "patch"),
			cluster.Rule("apps", "daemonsets", "list"),
			cluster.Rule(ownGroup, "featuresets", "create", "delete"),
		},
	}
}

func workerRights() cluster.Rights {
	return cluster.Rights{
		Cluster: []rbacv1.PolicyRule{cluster.Rule("", "nodes", "get")},
		Namespaced: []rbacv1.PolicyRule{
			// OwnerReferencesPermissionEnforcement lets only those who may delete an object change its owners.
			cluster.Rule(nfdGroup, "nodefeatures", "get", "list", "watch", "create", "update", "delete"),
			cluster.Rule(ownGroup, "featuresets", "get", "list", "watch"),
			cluster.Rule("", "pods", "get"),
			cluster.Rule("apps", "daemonsets", "get"),
		},
	}
}
