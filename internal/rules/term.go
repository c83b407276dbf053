package rules

import (
	"cmp"
	"slices"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
)

// hits collects the elements that a term matched, for templates. A nil *hits collects nothing.
type hits []map[string]string

func (h *hits) add(elements ...map[string]string) {
	if h != nil {
		*h = append(*h, elements...)
	}
}

// addNamed adds an element of a flag or attribute feature, once for each of the two that it is a hit in.
func (h *hits) addNamed(name, value string, asFlag, asAttribute bool) {
	if h != nil && asFlag {
		h.add(map[string]string{"Name": name})
	}
	if h != nil && asAttribute {
		h.add(map[string]string{"Name": name, "Value": value})
	}
}

// like returns an empty list that collects if h does.
func (h *hits) like() *hits {
	if h == nil {
		return nil
	}
	return &hits{}
}

func (t term) evaluate(scope *Scope, matched *hits) verdict {
	f := scope.feature(t.feature)
	if causes := f.causes(func(gap Gap) bool { return gap.Element == nil }); causes != nil {
		return unknownBecause(causes)
	}
	if !f.hasSets() && f.instances == nil {
		return verdict{}
	}
	result := verdict{state: Match}
	if t.expressions != nil {
		result = t.matchSets(f, matched).or(t.matchInstances(f, matched))
	}
	if t.matchName != nil && result.state != NoMatch {
		result = result.and(t.matchNames(f, matched))
	}
	return result
}

// matchSets needs every expression to match among the flags or among the attributes.
func (t term) matchSets(f feature, matched *hits) verdict {
	if !f.hasSets() {
		return verdict{}
	}
	result, found := verdict{state: Match}, matched.like()
	for _, e := range t.expressions {
		if result = result.and(e.onSets(f, found)); result.state == NoMatch {
			return result
		}
	}
	if found != nil && result.state == Match {
		matched.add(*found...)
	}
	return result
}

func (e *expression) onSets(f feature, matched *hits) verdict {
	if causes := f.unknown(e.element); causes != nil {
		return unknownBecause(causes)
	}
	isFlag := f.flag(e.element)
	value, isAttribute := f.attribute(e.element)
	if e.op == nfd.MatchDoesNotExist && (isFlag || isAttribute) {
		return verdict{}
	}
	asFlag := isFlag && e.onFlag() || !isFlag && f.flags != nil && e.onMissing()
	asAttribute := f.attributes != nil && e.onMissing()
	var err error
	if isAttribute {
		asAttribute, err = e.onValue(value)
	}
	matched.addNamed(e.element, value, asFlag, asAttribute)
	return verdictOf(asFlag || asAttribute, err)
}

// matchInstances needs one instance to satisfy every expression.
func (t term) matchInstances(f feature, matched *hits) (result verdict) {
	for instance := range f.eachInstance {
		one := verdict{state: Match}
		for _, e := range t.expressions {
			if value, found := instance[e.element]; found {
				one = one.and(verdictOf(e.onValue(value)))
			} else {
				one = one.and(verdictOf(e.onMissing(), nil))
			}
			if one.state == NoMatch {
				break
			}
		}
		if one.state == Match {
			matched.add(instance)
		}
		result = result.or(one)
	}
	return result
}

// matchNames needs one name to satisfy the expression.
func (t term) matchNames(f feature, matched *hits) verdict {
	// Names come in no order, so of several failures the one on the first name is kept.
	var result verdict
	var failedOn string
	hit := func(name string) bool {
		one := verdictOf(t.matchName.onValue(name))
		if one.state == Failed && (result.state != Failed || name < failedOn) {
			result, failedOn = one, name
		}
		result = result.or(one)
		return one.state == Match
	}
	named := matched.like()
	for name := range f.names {
		if f.unknown(name) == nil && hit(name) {
			value, isAttribute := f.attribute(name)
			named.addNamed(name, value, f.flag(name), isAttribute)
		}
	}
	if named != nil {
		slices.SortStableFunc(*named, func(a, b map[string]string) int { return cmp.Compare(a["Name"], b["Name"]) })
		matched.add(*named...)
	}
	for instance := range f.eachInstance {
		some := false
		for name := range instance {
			some = hit(name) || some
		}
		if some {
			matched.add(instance)
		}
	}
	// Unknown elements could add hits, which matters unless there is one already and no template lists them.
	if f.gaps != nil && (result.state == NoMatch || result.state == Match && matched != nil) {
		return unknownBecause(f.causes(func(Gap) bool { return true }))
	}
	return result
}
