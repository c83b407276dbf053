package ledger

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
)

// DefaultPrefix is what keys without a namespace get, and what tracking annotations leave out.
const DefaultPrefix = nfd.FeatureLabelNs + "/"

var trackingNames = [kindCount]string{"feature-labels", "feature-annotations", "extended-resources", "taints"}

// tracking is the text of NFD's four tracking annotations.
type tracking [kindCount]string

// tracked is one item of a tracking annotation. Only those of taints have a value.
type tracked struct {
	key   Key
	value string
}

func (i Instance) tracking(annotations map[string]string) (t tracking) {
	for kind, name := range trackingNames {
		t[kind] = annotations[i.Annotation(name)]
	}
	return t
}

// items returns what the annotations list, in their order. Like NFD it takes a key without a namespace
// to have the default one.
func (t tracking) items() []tracked {
	var items []tracked
	for kind, text := range t {
		for name := range strings.SplitSeq(text, ",") {
			item := tracked{key: Key{Kind(kind), name}}
			switch {
			case name == "":
				continue
			case item.key.Kind == Taint:
				keyAndValue, effect, _ := strings.Cut(name, ":")
				name, item.value, _ = strings.Cut(keyAndValue, "=")
				item.key.Name = name + ":" + effect
			case !strings.Contains(name, "/"):
				item.key.Name = DefaultPrefix + name
			}
			items = append(items, item)
		}
	}
	return items
}

// track returns the annotations that list entries, and the keys in the order of the lists.
func track(entries map[Key]Entry) (tracking, []Key) {
	type listed struct {
		key  Key
		rank int
		text string
	}
	all := make([]listed, 0, len(entries))
	for key, entry := range entries {
		if key.Kind == Taint {
			taint := key.taint(entry.Value)
			all = append(all, listed{key, entry.Rank, taint.ToString()})
		} else {
			all = append(all, listed{key, 0, strings.TrimPrefix(key.Name, DefaultPrefix)})
		}
	}
	slices.SortFunc(all, func(a, b listed) int {
		return cmp.Or(cmp.Compare(a.key.Kind, b.key.Kind), cmp.Compare(a.rank, b.rank),
			strings.Compare(a.text, b.text), strings.Compare(a.key.Name, b.key.Name))
	})
	var lists [kindCount][]string
	keys := make([]Key, len(all))
	for i, item := range all {
		keys[i] = item.key
		lists[item.key.Kind] = append(lists[item.key.Kind], item.text)
	}
	var t tracking
	for kind, list := range lists {
		t[kind] = strings.Join(list, ",")
	}
	return t, keys
}

func (k Key) taint(value string) corev1.Taint {
	key, effect, _ := strings.Cut(k.Name, ":")
	return corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)}
}

// Others returns the keys that other instances manage on a node, with the values that they last gave them.
func (i Instance) Others(node *corev1.Node) map[Key]string {
	var keys map[Key]string
	read := map[Instance]bool{i: true}
	for annotation := range node.Annotations {
		prefix, name, ours := strings.Cut(annotation, nfd.AnnotationNs+"/")
		other := Instance(strings.TrimSuffix(prefix, "."))
		if !ours || read[other] || !slices.Contains(trackingNames[:], name) {
			continue
		}
		read[other] = true
		if keys == nil {
			keys = map[Key]string{}
		}
		for key, entry := range other.Read(node).Entries {
			keys[key] = entry.Value
		}
	}
	return keys
}
