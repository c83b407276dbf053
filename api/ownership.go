package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// Ownership is the policy that says what owns a worker's NodeFeature, and so how long the object lives.
// With several owners it lives until all are gone. The zero value is the policy "none".
type Ownership struct {
	Node, Pod, DaemonSet bool
}

const validOwners = "valid: none, or any of pod, daemonset (ds), node"

// parseOwnership reads a policy from its words. No words, as NFD allows, mean none.
func parseOwnership(words ...string) (Ownership, error) {
	var policy Ownership
	owners := map[string]*bool{
		"node": &policy.Node, "pod": &policy.Pod, "daemonset": &policy.DaemonSet, "ds": &policy.DaemonSet,
	}
	for _, word := range words {
		owner := owners[word]
		switch {
		case word == "none" && len(words) == 1:
		case word == "none":
			return Ownership{}, errors.New(`owner "none" cannot be in a list (` + validOwners + ")")
		case owner == nil:
			return Ownership{}, fmt.Errorf("unknown owner %q (%s)", word, validOwners)
		case *owner:
			return Ownership{}, fmt.Errorf("owner %q is named twice (%s)", word, validOwners)
		default:
			*owner = true
		}
	}
	return policy, nil
}

// String returns the policy as the flag takes it.
func (o Ownership) String() string {
	var words []string
	if o.Node {
		words = append(words, "node")
	}
	if o.Pod {
		words = append(words, "pod")
	}
	if o.DaemonSet {
		words = append(words, "daemonset")
	}
	if words == nil {
		return "none"
	}
	return strings.Join(words, ",")
}

// Set reads a comma-separated policy. With String it makes Ownership a flag.Value.
func (o *Ownership) Set(text string) error {
	var words []string
	for word := range strings.SplitSeq(text, ",") {
		if word = strings.TrimSpace(word); word != "" {
			words = append(words, word)
		}
	}
	policy, err := parseOwnership(words...)
	if err == nil {
		*o = policy
	}
	return err
}

// UnmarshalJSON takes one word or a list of them.
func (o *Ownership) UnmarshalJSON(data []byte) error {
	var words []string
	if json.Unmarshal(data, &words) == nil {
		return o.Set(strings.Join(words, ","))
	}
	var word string
	if json.Unmarshal(data, &word) != nil {
		return fmt.Errorf("%s is neither a word nor a list of words (%s)", data, validOwners)
	}
	return o.Set(word)
}

// MarshalJSON writes what UnmarshalJSON reads.
func (o Ownership) MarshalJSON() ([]byte, error) {
	return json.Marshal(o.String())
}
