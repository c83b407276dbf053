package rules

import (
	"slices"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
)

// feature is one feature as each layer has it.
type feature struct {
	flags      []map[string]nfd.Nil
	attributes []map[string]string
	instances  [][]nfd.InstanceFeature
	gaps       []Gap
}

func (f *feature) hasSets() bool { return len(f.flags)+len(f.attributes) > 0 }

func (f *feature) flag(name string) bool {
	return slices.ContainsFunc(f.flags, func(set map[string]nfd.Nil) bool { _, found := set[name]; return found })
}

func (f *feature) attribute(name string) (string, bool) {
	for _, set := range slices.Backward(f.attributes) {
		if value, found := set[name]; found {
			return value, true
		}
	}
	return "", false
}

// names yields the name of each flag and attribute once, in no order.
func (f *feature) names(yield func(string) bool) {
	for i, set := range f.flags {
		earlier := feature{flags: f.flags[:i]}
		for name := range set {
			if !earlier.has(name) && !yield(name) {
				return
			}
		}
	}
	for i, set := range f.attributes {
		earlier := feature{flags: f.flags, attributes: f.attributes[:i]}
		for name := range set {
			if !earlier.has(name) && !yield(name) {
				return
			}
		}
	}
}

func (f *feature) has(name string) bool {
	_, isAttribute := f.attribute(name)
	return isAttribute || f.flag(name)
}

func (f *feature) eachInstance(yield func(map[string]string) bool) {
	for _, list := range f.instances {
		for _, instance := range list {
			if !yield(instance.Attributes) {
				return
			}
		}
	}
}

// causes returns those of the gaps that apply.
func (f *feature) causes(applies func(Gap) bool) (causes []string) {
	for _, gap := range f.gaps {
		if applies(gap) {
			causes = append(causes, gap.Cause)
		}
	}
	return causes
}

// allCauses returns why any part of the feature is unknown, or nil.
func (f *feature) allCauses() []string { return f.causes(func(Gap) bool { return true }) }

// unknown returns why an element is unknown, or nil.
func (f *feature) unknown(name string) []string {
	return f.causes(func(gap Gap) bool { return gap.Element == nil || gap.Element(name, f.has(name)) })
}
