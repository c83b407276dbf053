package ledger

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Patch is one write to a Node. In its maps nil removes a key.
type Patch struct {
	Labels      map[string]*string
	Annotations map[string]*string
	// Taints, if not nil, is the node's whole new list.
	Taints *[]corev1.Taint
	// Resources need the status subresource, so a patch never has both them and taints.
	Resources map[string]*string
}

// Empty reports whether the patch changes nothing.
func (p Patch) Empty() bool {
	return len(p.Labels)+len(p.Annotations)+len(p.Resources) == 0 && p.Taints == nil
}

// Patches returns the writes that take a node from the ledger that it has to the next: none if nothing
// differs, one for labels, annotations and taints together, and one more for extended resources.
//
// Between the two, the node tracks both the resources that come and those that go, so a crash orphans neither.
func (i Instance) Patches(node *corev1.Node, have, next *Ledger) []Patch {
	others := i.Others(node)
	taints := diff(Taint, node, have, next, others)
	for _, taint := range node.Spec.Taints {
		if _, managed := next.Entries[TaintKey(taint)]; taint.Key == next.Lift && !managed {
			taints[TaintKey(taint).Name] = nil
		}
	}
	main := Patch{
		Labels:      diff(Label, node, have, next, others),
		Annotations: diff(Annotation, node, have, next, others),
		Taints:      applyTaints(node.Spec.Taints, taints),
	}
	status := Patch{Resources: diff(Resource, node, have, next, others)}

	// Newer inputs alone are not worth a write.
	unchanged := *next
	unchanged.Seen = have.Seen
	if main.Empty() && status.Empty() && len(changed(node.Annotations, i.annotations(node, &unchanged))) == 0 {
		return nil
	}

	final := i.annotations(node, next)
	between := final
	if leaving := next.with(have, status.Resources); leaving != next {
		between = i.annotations(node, leaving)
	}
	maps.Copy(main.Annotations, changed(node.Annotations, between))
	status.Annotations = changed(between, final)
	if len(main.Labels) == 0 && main.Taints == nil && !status.Empty() && i.onlyOwn(main.Annotations) {
		status.Annotations = changed(node.Annotations, final)
		return []Patch{status}
	}
	return slices.DeleteFunc([]Patch{main, status}, Patch.Empty)
}

// Erase returns the writes that remove everything that the instance has on a node.
func (i Instance) Erase(node *corev1.Node) []Patch {
	patches := i.Patches(node, i.Read(node), &Ledger{})
	if patches == nil {
		patches = []Patch{{Annotations: map[string]*string{}}}
	}
	last := patches[len(patches)-1]
	for annotation := range node.Annotations {
		if i.Owns(annotation) {
			last.Annotations[annotation] = nil
		}
	}
	return slices.DeleteFunc(patches, Patch.Empty)
}

// annotations returns the instance's own annotations for a ledger. An empty one must not be on the node.
func (i Instance) annotations(node *corev1.Node, l *Ledger) map[string]string {
	t, keys := track(l.Entries)
	all := map[string]string{
		i.Annotation(RecordAnnotation):  l.encodeRecord(node, t, keys),
		i.Annotation(HoldsAnnotation):   l.describeHolds(),
		i.Annotation(ReleaseAnnotation): "",
		i.Annotation("master.version"):  "",
		i.Annotation("worker.version"):  "",
	}
	for kind, name := range trackingNames {
		all[i.Annotation(name)] = t[kind]
	}
	return all
}

func (i Instance) onlyOwn(annotations map[string]*string) bool {
	for annotation := range annotations {
		if !i.Owns(annotation) {
			return false
		}
	}
	return true
}

// with returns the ledger with the entries of have that resources removes, or l itself if there are none.
func (l *Ledger) with(have *Ledger, resources map[string]*string) *Ledger {
	result := l
	for name, value := range resources {
		if value != nil {
			continue
		}
		if result == l {
			wider := *l
			wider.Entries = map[Key]Entry{}
			maps.Copy(wider.Entries, l.Entries)
			result = &wider
		}
		result.Entries[Key{Resource, name}] = have.Entries[Key{Resource, name}]
	}
	return result
}

func changed(have, want map[string]string) map[string]*string {
	changes := map[string]*string{}
	for key, value := range want {
		switch {
		case have[key] == value:
		case value == "":
			changes[key] = nil
		default:
			changes[key] = &value
		}
	}
	return changes
}

// diff returns the changes to keys of one kind. It removes only what was tracked, and what no other instance tracks.
func diff(kind Kind, node *corev1.Node, have, next *Ledger, others map[Key]string) map[string]*string {
	changes := map[string]*string{}
	for key, entry := range next.Entries {
		if key.Kind != kind {
			continue
		}
		if value, found := key.ValueOn(node); !found || value != entry.Value {
			changes[key.Name] = new(entry.Value)
		}
	}
	for key := range have.Entries {
		if _, stays := next.Entries[key]; stays || key.Kind != kind {
			continue
		}
		_, shared := others[key]
		if _, found := key.ValueOn(node); found && !shared {
			changes[key.Name] = nil
		}
	}
	return changes
}

func applyTaints(taints []corev1.Taint, changes map[string]*string) *[]corev1.Taint {
	if len(changes) == 0 {
		return nil
	}
	result := []corev1.Taint{}
	for _, taint := range taints {
		name := TaintKey(taint).Name
		value, listed := changes[name]
		delete(changes, name)
		if listed && value == nil {
			continue
		}
		if listed {
			taint.Value = *value
		}
		result = append(result, taint)
	}
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		result = append(result, Key{Taint, name}.taint(*changes[name]))
	}
	return &result
}
