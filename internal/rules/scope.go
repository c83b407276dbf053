package rules

import (
	"slices"
	"strings"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
)

// Gap is a part of a node's features that is unknown.
type Gap struct {
	// Cause is the caller's name for the reason. It comes back in the outcomes that the gap made unknown.
	Cause string
	// Feature says which features the gap is in.
	Feature func(name string) bool
	// Element says which of their flags and attributes are unknown, given whether one is present.
	// If it is nil, the features are wholly unknown, instances included.
	Element func(name string, present bool) bool
}

// Scope is what one run of rules sees: a node's features, and the outputs of the rules so far.
// It reads the features where they are, and never copies or changes them. It is for one goroutine.
type Scope struct {
	layers  []*nfd.Features
	gaps    []Gap
	matched map[string]string
	// settled has, for each element of matched, how many gaps there were when a rule last set it.
	// Those no longer matter to it.
	settled map[string]int
	// current keeps its memory from term to term.
	current feature
}

// NewScope merges features: flags are united, later attributes win, and instances are joined.
func NewScope(layers []*nfd.Features, gaps []Gap) *Scope {
	return &Scope{layers: layers, gaps: slices.Clip(gaps), matched: map[string]string{}, settled: map[string]int{}}
}

// Withhold makes backreferences unknown from here on, for the outputs of a rule that cannot speak for itself.
func (s *Scope) Withhold(cause string, element func(name string, present bool) bool) {
	position := len(s.gaps)
	s.gaps = append(s.gaps, Gap{
		Cause:   cause,
		Feature: func(name string) bool { return name == Backreferences },
		Element: func(name string, present bool) bool { return s.settled[name] <= position && element(name, present) },
	})
}

// Remember gives values to later rules as backreferences. Evaluate does it for each rule that matches.
func (s *Scope) Remember(values map[string]string) {
	for name, value := range values {
		s.matched[name], s.settled[name] = value, len(s.gaps)
	}
}

// Resolve returns the attribute that a reference such as "kernel.version.major" names.
// If the attribute is unknown it returns the causes instead.
func (s *Scope) Resolve(reference string) (value string, found bool, causes []string) {
	parts := strings.SplitN(reference, ".", 3)
	if len(parts) < 3 {
		return "", false, nil
	}
	f := s.feature(parts[0] + "." + parts[1])
	if causes := f.unknown(parts[2]); causes != nil {
		return "", false, causes
	}
	value, found = f.attribute(parts[2])
	return value, found, nil
}

// feature returns a view that is good until the next call.
func (s *Scope) feature(name string) *feature {
	f := &s.current
	f.flags, f.attributes, f.instances, f.gaps = f.flags[:0], f.attributes[:0], f.instances[:0], f.gaps[:0]
	for _, layer := range s.layers {
		if set, found := layer.Flags[name]; found {
			f.flags = append(f.flags, set.Elements)
		}
		if set, found := layer.Attributes[name]; found {
			f.attributes = append(f.attributes, set.Elements)
		}
		if set, found := layer.Instances[name]; found {
			f.instances = append(f.instances, set.Elements)
		}
	}
	if name == Backreferences {
		f.attributes = append(f.attributes, s.matched)
	}
	for _, gap := range s.gaps {
		if gap.Feature(name) {
			f.gaps = append(f.gaps, gap)
		}
	}
	return f
}
