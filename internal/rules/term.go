package rules

import (
	"slices"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
)

func (t *term) evaluate(scope *Scope, matched *hits) verdict {
	f := scope.feature(t.feature)
	if causes := f.causes(func(gap Gap) bool { return gap.Element == nil }); causes != nil {
		return unknownBecause(causes)
	}
	exists := f.hasSets() || len(f.instances) > 0
	if !exists && len(f.gaps) == 0 {
		return verdict{}
	}
	result := verdict{state: Match}
	if !exists {
		// An unknown element would bring its feature with it.
		result = unknownBecause(f.allCauses())
	}
	if t.expressions != nil {
		sets := t.matchSets(f, matched)
		// A matching instance settles it, unless a template would list the unknown elements too.
		if result = sets.or(t.matchInstances(f, matched)); result.state == Match && sets.state == Unknown && matched != nil {
			result = sets
		}
	}
	if t.matchName != nil && result.state != NoMatch {
		result = result.and(t.matchNames(f, matched))
	}
	return result
}

// matchSets needs every expression to match among the flags or among the attributes.
func (t *term) matchSets(f *feature, matched *hits) verdict {
	result := verdict{state: Match}
	if !f.hasSets() {
		if len(f.gaps) == 0 {
			return verdict{}
		}
		result = unknownBecause(f.allCauses())
	}
	start := matched.count()
	for _, e := range t.expressions {
		if result = result.and(e.onSets(f, matched)); result.state == NoMatch {
			break
		}
	}
	if result.state != Match {
		matched.dropFrom(start)
	}
	return result
}

func (e *expression) onSets(f *feature, matched *hits) verdict {
	if causes := f.unknown(e.element); causes != nil {
		return unknownBecause(causes)
	}
	isFlag := f.flag(e.element)
	value, isAttribute := f.attribute(e.element)
	if !isFlag && !isAttribute {
		matched.addNamed(e.element, "", len(f.flags) > 0, len(f.attributes) > 0)
		return verdictOf(e.onMissing(), nil)
	}
	if e.op == nfd.MatchDoesNotExist {
		return verdict{}
	}
	asFlag := isFlag && e.onFlag() || len(f.flags) > 0 && e.onMissing()
	asAttribute := len(f.attributes) > 0 && e.onMissing()
	var err error
	if isAttribute {
		asAttribute, err = e.onValue(value)
	}
	matched.addNamed(e.element, value, asFlag, asAttribute)
	return verdictOf(asFlag || asAttribute, err)
}

// matchInstances needs one instance to satisfy every expression.
func (t *term) matchInstances(f *feature, matched *hits) verdict {
	oneIsEnough := matched == nil && !slices.ContainsFunc(t.expressions, func(e *expression) bool { return e.canFail })
	some := false
	for instance := range f.eachInstance {
		matches, err := t.matchInstance(instance)
		if err != nil || matches && oneIsEnough {
			return verdictOf(matches, err)
		}
		if matches {
			some = true
			matched.add(instance)
		}
	}
	return verdictOf(some, nil)
}

// matchInstance is the inner loop of most rules, so it does without verdicts: no part of an instance is unknown.
func (t *term) matchInstance(instance map[string]string) (matches bool, failure error) {
	for _, e := range t.expressions {
		matches, err := e.onMissing(), error(nil)
		if value, found := instance[e.element]; found {
			matches, err = e.onValue(value)
		}
		if !matches && err == nil {
			return false, nil
		}
		if failure == nil {
			failure = err
		}
	}
	return failure == nil, failure
}

// matchNames needs one name to satisfy the expression.
func (t *term) matchNames(f *feature, matched *hits) verdict {
	search, start := nameSearch{expression: t.matchName}, matched.count()
	for name := range f.names {
		if f.unknown(name) == nil && search.try(name) {
			if matched == nil && !t.matchName.canFail {
				return search.result
			}
			value, isAttribute := f.attribute(name)
			matched.addNamed(name, value, f.flag(name), isAttribute)
		}
	}
	matched.sortFrom(start)
	for instance := range f.eachInstance {
		if search.tryAll(instance) {
			matched.add(instance)
		}
	}
	// Unknown elements could add hits, which matters unless there is one already and no template lists them.
	if state := search.result.state; len(f.gaps) > 0 && (state == NoMatch || state == Match && matched != nil) {
		return unknownBecause(f.allCauses())
	}
	return search.result
}

// nameSearch applies an expression to names. They come in no order, so of several failures it keeps that on the least.
type nameSearch struct {
	expression *expression
	result     verdict
	failedOn   string
}

func (s *nameSearch) try(name string) bool {
	if s.result.state == Failed && name >= s.failedOn {
		return false
	}
	one := verdictOf(s.expression.onValue(name))
	if one.state == Failed {
		s.result, s.failedOn = one, name
	}
	s.result = s.result.or(one)
	return one.state == Match
}

func (s *nameSearch) tryAll(instance map[string]string) (some bool) {
	for name := range instance {
		some = s.try(name) || some
	}
	return some
}
