// Package ledgertest lets tests of pure code stand in for the API server.
package ledgertest

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/holdfast-k8s/holdfast/internal/ledger"
)

// Applied returns a copy of node as the API server would leave it after patches.
func Applied(node *corev1.Node, patches ...ledger.Patch) *corev1.Node {
	node = node.DeepCopy()
	text := func(value string) string { return value }
	for _, patch := range patches {
		node.Labels = merge(node.Labels, patch.Labels, text)
		node.Annotations = merge(node.Annotations, patch.Annotations, text)
		node.Status.Capacity = merge(node.Status.Capacity, patch.Resources, resource.MustParse)
		if patch.Taints != nil {
			node.Spec.Taints = *patch.Taints
		}
	}
	return node
}

func merge[K ~string, V any](into map[K]V, changes map[string]*string, parse func(string) V) map[K]V {
	if into == nil {
		into = map[K]V{}
	}
	for key, value := range changes {
		if value == nil {
			delete(into, K(key))
		} else {
			into[K(key)] = parse(*value)
		}
	}
	return into
}
