// Package ledger reads and writes what Holdfast keeps on a Node: the keys that it manages, NFD's tracking
// annotations that list them, and the origin record that says where each came from and why any is held.
package ledger

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
)

// Kind is a kind of thing that Holdfast puts on a Node.
type Kind uint8

// The kinds, in the order in which the origin record counts positions.
const (
	Label Kind = iota
	Annotation
	Resource
	Taint
	kindCount
)

func (k Kind) String() string { return [...]string{"label", "annotation", "resource", "taint"}[k] }

// Key names one managed thing. The name of a taint is "key:Effect".
type Key struct {
	Kind Kind
	Name string
}

// TaintKey returns the key of a taint.
func TaintKey(taint corev1.Taint) Key { return Key{Taint, taint.Key + ":" + string(taint.Effect)} }

func (k Key) String() string { return k.Kind.String() + " " + k.Name }

// ShortName returns the name without the default prefix.
func (k Key) ShortName() string { return strings.TrimPrefix(k.Name, DefaultPrefix) }

// Exactly returns a name for the key that no key of another kind answers to.
func (k Key) Exactly() string { return k.Kind.String() + "=" + k.Name }

// AnswersTo reports whether a person means this key by a name, which may lack the default prefix or a taint's effect.
func (k Key) AnswersTo(name string) bool {
	withoutEffect, _, _ := strings.Cut(k.Name, ":")
	return name == k.Name || name == withoutEffect || name == k.ShortName() || name == k.Exactly()
}

// Compare orders keys by kind and name.
func (k Key) Compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Kind, other.Kind), cmp.Compare(k.Name, other.Name))
}

// ValueOn returns what a Node has under the key, whoever put it there.
func (k Key) ValueOn(node *corev1.Node) (value string, found bool) {
	switch k.Kind {
	case Label:
		value, found = node.Labels[k.Name]
	case Annotation:
		value, found = node.Annotations[k.Name]
	case Resource:
		if quantity, ok := node.Status.Capacity[corev1.ResourceName(k.Name)]; ok {
			return quantity.String(), true
		}
	default:
		for _, taint := range node.Spec.Taints {
			if TaintKey(taint) == k {
				return taint.Value, true
			}
		}
	}
	return value, found
}

// Claim is the value that one input gives a key.
type Claim struct {
	Value  string
	Origin Origin
}

// Entry is the value that Holdfast last gave a key, and where it came from.
type Entry struct {
	Claim
	// Overridden has the claims of other inputs, which hold the key if this one ends while they are unknown.
	Overridden []Claim
	// Rank orders taints in their tracking annotation.
	Rank int
}

// Reason says why keys are held.
type Reason string

// Hold is one cause for keeping keys that the present inputs do not call for.
type Hold struct {
	Reason Reason
	Cause  Origin
	Since  time.Time
	// Until is zero for a hold without limit. It is shown, not stored: it follows from Since and the config.
	Until time.Time
	// Keys is empty for an input that is awaited although no key depends on it.
	Keys []Key
}

// Revisions are the newest resource versions among the inputs of a write.
type Revisions struct {
	Reports uint64 `json:"reports,omitempty"`
	Rules   uint64 `json:"rules,omitempty"`
	Groups  uint64 `json:"groups,omitempty"`
}

// Ledger is everything that one instance of Holdfast keeps on a Node.
type Ledger struct {
	Entries map[Key]Entry
	// Inputs has the inputs that the node is known to have, with the names that each gives to rules.
	Inputs map[Origin]Digest
	Holds  []Hold
	// Machine identifies the machine that the entries describe.
	Machine string
	// Takeover, if not nil, is the newest report from before another machine took over the Node.
	Takeover *uint64
	// Seen lets a master tell that its caches are behind those of the master that wrote last.
	Seen Revisions

	// Lift, if set, is the key of a taint that is not Holdfast's, and goes in the same write. It is not stored.
	Lift string

	// Recorded is set by Read if the origin record was there and sound. Damage says why one was not.
	Recorded bool
	Damage   error
	// Release is set by Read to the keys whose holds a person has asked to end; "*" is all of them.
	Release []string
}

// Instance is the name of one of several masters in a cluster. The default one has none.
type Instance string

var instancePattern = regexp.MustCompile(`^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$`)

// Validate checks that the name can prefix an annotation key.
func (i Instance) Validate() error {
	if !instancePattern.MatchString(string(i)) {
		return fmt.Errorf("instance %q: use letters, digits, '-', '_' and '.', and a letter or digit at both ends", string(i))
	}
	return nil
}

// Annotation returns the key of one of the instance's annotations.
func (i Instance) Annotation(name string) string {
	if i == "" {
		return nfd.AnnotationNs + "/" + name
	}
	return string(i) + "." + nfd.AnnotationNs + "/" + name
}

// Owns reports whether an annotation is in the instance's namespace.
func (i Instance) Owns(annotation string) bool {
	return strings.HasPrefix(annotation, i.Annotation(""))
}

// The names of Holdfast's own annotations on a Node, beside NFD's tracking annotations.
const (
	RecordAnnotation  = "origins"
	HoldsAnnotation   = "holds"
	ReleaseAnnotation = "release"
)
