package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-k8s/holdfast/internal/ranges"
)

const (
	recordVersion = 1
	// usualValue is left out of the record.
	usualValue = "true"
)

// record is the origin record as stored; docs/retention.md describes it.
// It refers to keys by their position in the tracking annotations, counted across all four.
type record struct {
	Version  int       `json:"v"`
	Checksum string    `json:"sum"`
	Machine  string    `json:"machine,omitempty"`
	Takeover *uint64   `json:"takeover,omitempty"`
	Seen     Revisions `json:"seen,omitzero"`
	// From maps each origin, split in two to share the first part, to "POSITIONS" or "POSITIONS;DIGEST".
	From   map[string]map[string]string `json:"from,omitempty"`
	Values map[int]string               `json:"values,omitempty"`
	// Bare has the keys without a namespace, which tracking annotations cannot tell from prefixed ones.
	Bare  string         `json:"bare,omitempty"`
	Holds []recordedHold `json:"holds,omitempty"`
}

type recordedHold struct {
	Reason Reason    `json:"reason"`
	Cause  Origin    `json:"cause"`
	Since  time.Time `json:"since"`
	Keys   string    `json:"keys,omitempty"`
}

// checksum ties a record to its tracking annotations, which NFD may rewrite, and to its Node object,
// so that the holds of a deleted Node do not come back with a copy of it.
func checksum(node *corev1.Node, t tracking) string {
	return ranges.Checksum(append(t[:], string(node.UID))...)
}

func (l *Ledger) encodeRecord(node *corev1.Node, t tracking, keys []Key) string {
	if len(l.Entries) == 0 && len(l.Inputs) == 0 && l.Takeover == nil {
		return ""
	}
	r := record{
		Version: recordVersion, Checksum: checksum(node, t), Machine: l.Machine, Takeover: l.Takeover, Seen: l.Seen,
		From: map[string]map[string]string{}, Values: map[int]string{},
	}
	heldBy := map[Key]int{}
	for i, hold := range l.Holds {
		for _, key := range hold.Keys {
			heldBy[key] = i
		}
	}
	byOrigin, byHold := map[Origin][]int{}, make([][]int, len(l.Holds))
	var bare []int
	for position, key := range keys {
		entry := l.Entries[key]
		byOrigin[entry.Origin] = append(byOrigin[entry.Origin], position)
		hold, held := heldBy[key]
		if held {
			byHold[hold] = append(byHold[hold], position)
		}
		if recordsValue(key.Kind, entry.Value, held) {
			r.Values[position] = entry.Value
		}
		if key.Kind != Taint && !strings.Contains(key.Name, "/") {
			bare = append(bare, position)
		}
	}
	r.Bare = ranges.Format(bare)
	for origin, positions := range byOrigin {
		r.addOrigin(origin, ranges.Format(positions))
	}
	for origin, digest := range l.Inputs {
		r.addOrigin(origin, ";"+string(digest))
	}
	for i, hold := range l.Holds {
		r.Holds = append(r.Holds, recordedHold{hold.Reason, hold.Cause, hold.Since.UTC(), ranges.Format(byHold[i])})
	}
	text, _ := json.Marshal(r) // Nothing in a record can fail to marshal.
	return string(text)
}

// recordsValue says whether a value goes into the record. Annotations can be long, so theirs wait for a hold.
func recordsValue(kind Kind, value string, held bool) bool {
	if kind == Annotation {
		return held
	}
	return kind != Taint && value != usualValue
}

func (r *record) addOrigin(origin Origin, text string) {
	cut := strings.Index(string(origin), "/")
	if cut < 0 {
		cut = strings.Index(string(origin), ":")
	}
	group, name := string(origin[:cut+1]), string(origin[cut+1:])
	if r.From[group] == nil {
		r.From[group] = map[string]string{}
	}
	r.From[group][name] += text
}

// Read returns what the instance has on a node. Without a sound record, every tracked key that the node has
// is Unexplained and has the node's value.
func (i Instance) Read(node *corev1.Node) *Ledger {
	t := i.tracking(node)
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
				l.Entries[item.key] = Entry{value, Unexplained, rank}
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
	l.Entries = make(map[Key]Entry, len(items))
	for position, item := range items {
		if value, known := r.value(position, item, node); known {
			l.Entries[item.key] = Entry{value, origins[position], position}
		}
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

func (r *record) value(position int, item tracked, node *corev1.Node) (string, bool) {
	if value, recorded := r.Values[position]; recorded {
		return value, true
	}
	switch item.key.Kind {
	case Taint:
		return item.value, true
	case Annotation:
		return item.key.ValueOn(node)
	default:
		return usualValue, true
	}
}
