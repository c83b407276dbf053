package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-k8s/holdfast/internal/ranges"
)

// WithTracking returns the node with the tracking annotations of earlier, if someone has changed those and left the
// record alone. The record names keys only by their position in them, so they would otherwise be orphaned.
func (i Instance) WithTracking(node *corev1.Node, earlier map[string]string) *corev1.Node {
	record := i.Annotation(RecordAnnotation)
	if earlier[record] == "" || earlier[record] != node.Annotations[record] || i.tracking(earlier) == i.tracking(node.Annotations) {
		return node
	}
	mended := *node
	mended.Annotations = maps.Clone(node.Annotations)
	for _, name := range trackingNames {
		mended.Annotations[i.Annotation(name)] = earlier[i.Annotation(name)]
	}
	return &mended
}

// Read returns what the instance has on a node. Without a sound record, every tracked key that the node has
// is Unexplained and has the node's value.
func (i Instance) Read(node *corev1.Node) *Ledger {
	t := i.tracking(node.Annotations)
	items := t.items()
	l := &Ledger{}
	if text := node.Annotations[i.Annotation(RecordAnnotation)]; text != "" {
		l.Damage = l.decodeRecord(text, node, t, slices.Clone(items))
		l.Recorded = l.Damage == nil
	}
	if !l.Recorded {
		l.Entries, l.Inputs, l.Holds = make(map[Key]Entry, len(items)), nil, nil
		for rank, item := range items {
			if value, found := item.key.ValueOn(node); found {
				l.Entries[item.key] = Entry{Claim: Claim{value, Unexplained}, Rank: rank}
			}
		}
	}
	l.Release = strings.FieldsFunc(node.Annotations[i.Annotation(ReleaseAnnotation)], func(r rune) bool { return r == ',' || r == ' ' })
	return l
}

func (l *Ledger) decodeRecord(text string, node *corev1.Node, t tracking, items []tracked) error {
	var r record
	err := json.Unmarshal([]byte(text), &r)
	if r.Version > recordVersion {
		return fmt.Errorf("it has format %d, and this release reads %d", r.Version, recordVersion)
	}
	if err != nil || r.Version != recordVersion {
		return errors.New("it is not a record")
	}
	l.Machine, l.Takeover = r.Machine, r.Takeover
	if r.Checksum != checksum(node, t) {
		return errors.New("it was written for other tracking annotations or another Node object")
	}
	l.Seen = r.Seen
	positions := make([]int, len(items))
	for position := range items {
		positions[position] = position
	}
	var faults []error
	pick := func(text string) []int {
		picked, err := ranges.Pick(text, positions)
		faults = append(faults, err)
		return picked
	}
	for _, position := range pick(r.Bare) {
		items[position].key.Name = strings.TrimPrefix(items[position].key.Name, DefaultPrefix)
	}
	origins := l.decodeOrigins(r, len(items), pick)
	overridden := r.overridden()
	l.Entries = make(map[Key]Entry, len(items))
	for position, item := range items {
		l.Entries[item.key] = Entry{Claim{r.value(position, item), origins[position]}, overridden[position], position}
	}
	for _, recorded := range r.Holds {
		hold := Hold{Reason: recorded.Reason, Cause: recorded.Cause, Since: recorded.Since}
		for _, position := range pick(recorded.Keys) {
			hold.Keys = append(hold.Keys, items[position].key)
		}
		l.Holds = append(l.Holds, hold)
	}
	return errors.Join(faults...)
}

func (l *Ledger) decodeOrigins(r record, count int, pick func(string) []int) []Origin {
	origins := slices.Repeat([]Origin{Unexplained}, count)
	l.Inputs = map[Origin]Digest{}
	for group, names := range r.From {
		for name, text := range names {
			origin := Origin(group + name)
			positions, digest, isInput := strings.Cut(text, ";")
			if isInput {
				l.Inputs[origin] = Digest(digest)
			}
			for _, position := range pick(positions) {
				origins[position] = origin
			}
		}
	}
	return origins
}

func (r *record) overridden() map[int][]Claim {
	claims := map[int][]Claim{}
	for _, origin := range slices.Sorted(maps.Keys(r.Under)) {
		for position, value := range r.Under[origin] {
			claims[position] = append(claims[position], Claim{value, origin})
		}
	}
	return claims
}

func (r *record) value(position int, item tracked) string {
	if value, recorded := r.Values[position]; recorded {
		return value
	}
	if item.key.Kind == Taint {
		return item.value
	}
	return usualValue
}
