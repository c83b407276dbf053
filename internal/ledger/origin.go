package ledger

import (
	"encoding/base64"
	"hash/fnv"
	"iter"
	"slices"
	"strings"
)

// Origin names an input: "worker", "worker:INPUT", "object:NAMESPACE/NAME", "rule:OBJECT/RULE",
// "group:NAME" or "unexplained".
type Origin string

const (
	// Worker is the worker's report as a whole, and the origin of a label whose report names no input.
	Worker Origin = "worker"
	// Unexplained is the origin of a key that was tracked without a record, and that no input accounts for.
	Unexplained Origin = "unexplained"
)

// The kinds of origin.
const (
	FromWorker = "worker"
	FromObject = "object"
	FromRule   = "rule"
	FromGroup  = "group"
)

// WorkerInput is one input of the worker, as api.Provenance names it.
func WorkerInput(input string) Origin {
	if input == "" {
		return Worker
	}
	return Origin(FromWorker + ":" + input)
}

// Object is a third party's NodeFeature.
func Object(namespace, name string) Origin { return Origin(FromObject + ":" + namespace + "/" + name) }

// Rule is one rule of a NodeFeatureRule.
func Rule(object, rule string) Origin { return Origin(FromRule + ":" + object + "/" + rule) }

// RuleObject is a whole NodeFeatureRule.
func RuleObject(name string) Origin { return Origin(FromRule + ":" + name) }

// Group is a NodeFeatureGroup.
func Group(name string) Origin { return Origin(FromGroup + ":" + name) }

// Kind returns the part before the colon.
func (o Origin) Kind() string {
	kind, _, _ := strings.Cut(string(o), ":")
	return kind
}

// Path returns the part after the colon.
func (o Origin) Path() string {
	_, path, _ := strings.Cut(string(o), ":")
	return path
}

// Parts returns the arguments that Object or Rule was given.
func (o Origin) Parts() (scope, name string) {
	scope, name, _ = strings.Cut(o.Path(), "/")
	return scope, name
}

// Digest is a set of names, three characters for each. It may claim a name that it was not given,
// which makes a hold a little wider than its cause, but it never denies one.
type Digest string

const digestWidth = 3

// DigestOf returns the digest of names.
func DigestOf(names iter.Seq[string]) Digest {
	var hashes []string
	for name := range names {
		hashes = append(hashes, hashName(name))
	}
	slices.Sort(hashes)
	return Digest(strings.Join(slices.Compact(hashes), ""))
}

// Has reports whether name is in the set.
func (d Digest) Has(name string) bool {
	hash := hashName(name)
	for i := 0; i+digestWidth <= len(d); i += digestWidth {
		if string(d[i:i+digestWidth]) == hash {
			return true
		}
	}
	return false
}

func hashName(name string) string {
	h := fnv.New32a()
	_, _ = h.Write([]byte(name))
	sum := h.Sum32()
	sum ^= sum >> 15 // The last characters reach only the low bits.
	return base64.RawURLEncoding.EncodeToString([]byte{byte(sum), byte(sum >> 8), byte(sum >> 16)})[:digestWidth]
}
