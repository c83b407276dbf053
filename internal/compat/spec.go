// Package compat checks a machine against the requirements that are attached to an image in its registry.
package compat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/internal/config"
)

const specVersion = "v1alpha1"

// Spec is the content of a compatibility artifact.
type Spec struct {
	Version string `json:"version"`
	Sets    []Set  `json:"compatibilities"`
}

// Set is a list of rules that must all match.
type Set struct {
	Rules []nfd.GroupRule `json:"rules"`
	Heading
}

// Heading is what an image's author says of a set.
type Heading struct {
	Description string `json:"description,omitempty"`
	Weight      int    `json:"weight,omitempty"`
	Tag         string `json:"tag,omitempty"`
}

// Parse also returns what NFD would overlook, though it can make any machine pass, such as a misspelt key.
func Parse(origin string, text []byte) (spec Spec, doubts []string, err error) {
	if doubts, err = config.Parse(&spec, origin, text); err != nil {
		return spec, doubts, err
	}
	if spec.Version != specVersion {
		doubts = append(doubts, fmt.Sprintf("%s: the version is %q, and only %s is known", origin, spec.Version, specVersion))
	}
	if len(spec.Sets) == 0 {
		doubts = append(doubts, origin+": there is nothing under compatibilities")
	}
	for i, set := range spec.Sets {
		if len(set.Rules) == 0 {
			doubts = append(doubts, fmt.Sprintf("%s: compatibilities[%d] has no rules", origin, i))
		}
		for j, rule := range set.Rules {
			if asksNothing(rule) {
				doubts = append(doubts, fmt.Sprintf("%s: compatibilities[%d].rules[%d] has nothing to match", origin, i, j))
			}
		}
	}
	return spec, doubts, nil
}

func asksNothing(rule nfd.GroupRule) bool {
	anyWillDo := len(rule.MatchAny) == 0 || slices.ContainsFunc(rule.MatchAny, func(entry nfd.MatchAnyElem) bool { return len(entry.MatchFeatures) == 0 })
	return anyWillDo && len(rule.MatchFeatures) == 0 && len(rule.Vars) == 0 && rule.VarsTemplate == ""
}

// Select returns the sets with one of the tags, or all if none is given. The error names a tag that no set has.
func (s Spec) Select(tags []string) (sets []Set, err error) {
	var known []string
	for _, set := range s.Sets {
		if len(tags) == 0 || slices.Contains(tags, set.Tag) {
			sets = append(sets, set)
		}
		if set.Tag != "" && !slices.Contains(known, set.Tag) {
			known = append(known, set.Tag)
		}
	}
	for _, tag := range tags {
		if !slices.Contains(known, tag) {
			return sets, fmt.Errorf("no set has the tag %q (the artifact has: %s)", tag, cmp.Or(strings.Join(known, ", "), "no tags"))
		}
	}
	return sets, nil
}
