package detect

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/worker/internal/source"
)

// validValue returns value as it comes back from JSON. Otherwise a stray byte from the firmware
// would make the report differ from the stored one on every pass.
func validValue(value source.Value) source.Value {
	value.Flags = validMap(value.Flags, func(n nfd.Nil) nfd.Nil { return n })
	value.Attributes = validMap(value.Attributes, validText)
	value.Instances = slices.Clone(value.Instances)
	for i, instance := range value.Instances {
		value.Instances[i].Attributes = orEmpty(validMap(instance.Attributes, validText))
	}
	return value
}

// validMap copies the map only if something in it needs repair.
func validMap[V comparable](elements map[string]V, repair func(V) V) map[string]V {
	for name, value := range elements {
		if utf8.ValidString(name) && repair(value) == value {
			continue
		}
		repaired := make(map[string]V, len(elements))
		for _, name := range slices.Sorted(maps.Keys(elements)) { // Repaired names can collide.
			repaired[validText(name)] = repair(elements[name])
		}
		return repaired
	}
	return elements
}

func validText(text string) string {
	return strings.ToValidUTF8(text, string(utf8.RuneError))
}

func orEmpty[V any](elements map[string]V) map[string]V {
	if elements == nil {
		return map[string]V{}
	}
	return elements
}
