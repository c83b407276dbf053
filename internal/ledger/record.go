package ledger

import (
	"encoding/json"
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
	// Under has, for each origin, the values that were overridden.
	Under map[Origin]map[int]string `json:"under,omitempty"`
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
		From: map[string]map[string]string{}, Values: map[int]string{}, Under: map[Origin]map[int]string{},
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
		r.addOverridden(position, entry.Overridden)
		if hold, held := heldBy[key]; held {
			byHold[hold] = append(byHold[hold], position)
		}
		if key.Kind != Taint && entry.Value != usualValue {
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

func (r *record) addOverridden(position int, claims []Claim) {
	for _, claim := range claims {
		if r.Under[claim.Origin] == nil {
			r.Under[claim.Origin] = map[int]string{}
		}
		r.Under[claim.Origin][position] = claim.Value
	}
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
