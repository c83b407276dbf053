package ledger

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Applied returns node as the API server would leave it after patches. It shares what they leave alone.
func Applied(node *corev1.Node, patches ...Patch) *corev1.Node {
	next := *node
	text := func(value string) string { return value }
	for _, patch := range patches {
		next.Labels = merged(next.Labels, patch.Labels, text)
		next.Annotations = merged(next.Annotations, patch.Annotations, text)
		next.Status.Capacity = merged(next.Status.Capacity, patch.Resources, resource.MustParse)
		if patch.Taints != nil {
			next.Spec.Taints = *patch.Taints
		}
	}
	return &next
}

func merged[K ~string, V any](old map[K]V, changes map[string]*string, parse func(string) V) map[K]V {
	if len(changes) == 0 {
		return old
	}
	next := maps.Clone(old)
	if next == nil {
		next = map[K]V{}
	}
	for key, value := range changes {
		if value == nil {
			delete(next, K(key))
		} else {
			next[K(key)] = parse(*value)
		}
	}
	return next
}
