package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Check is how one expression came out on a node, for people.
type Check struct {
	// Field is its path in the rule.
	Field   string `json:"field"`
	Feature string `json:"feature"`
	// Expected is the expression, and Actual what the node has.
	Expected string `json:"expected"`
	Actual   string `json:"actual"`
	State    State  `json:"state"`
}

func (s State) String() string { return [...]string{"no match", "unknown", "failed", "match"}[s] }

// MarshalText gives the name.
func (s State) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// Explain returns what Evaluate would, with a check for every expression. It leaves the scope as it is.
// Of a rule that matches, it leaves out the matchAny entries that do not.
func (s *Scope) Explain(r *Rule) (Outcome, []Check) {
	trial := &Scope{layers: s.layers, gaps: slices.Clip(s.gaps), matched: maps.Clone(s.matched), settled: maps.Clone(s.settled)}
	outcome := trial.Evaluate(r)
	if r.Invalid != nil {
		return outcome, nil
	}
	var checks []Check
	for _, m := range append([]matcher{r.all}, r.any...) {
		if result, _ := m.evaluate(s, false); outcome.State == Match && result.state != Match {
			continue
		}
		for i := range m {
			checks = append(checks, m[i].explain(s)...)
		}
	}
	return outcome, checks
}

func (t *term) explain(scope *Scope) (checks []Check) {
	whole, f := t.evaluate(scope, nil), scope.feature(t.feature)
	check := func(field, expected, actual string, v verdict) {
		switch v.state {
		case Unknown:
			actual = "unknown: no data from " + strings.Join(slices.Compact(slices.Sorted(slices.Values(v.causes))), ", ")
		case Failed:
			actual += "; " + strings.TrimPrefix(v.err.Error(), field+": ")
		}
		checks = append(checks, Check{field, t.feature, expected, actual, v.state})
	}
	instance, count := t.closestInstance(f)
	for _, e := range t.expressions {
		switch {
		case whole.state == Unknown && !f.hasSets():
			check(e.field, e.String(), "", whole)
		case count > 0 && (!f.hasSets() || t.matchSets(f, nil).state != Match):
			actual, v := e.onInstance(instance)
			if v.state == NoMatch && count > 1 {
				actual += fmt.Sprintf(", on the closest of %d", count)
			}
			check(e.field, e.String(), actual, v)
		case f.hasSets():
			check(e.field, e.String(), f.describe(e.element), e.onSets(f, nil))
		default:
			check(e.field, e.String(), f.describeAbsence(), whole)
		}
	}
	if t.matchName != nil {
		var found hits
		v := t.matchNames(f, &found)
		check(t.matchName.field, t.matchName.String(), describeHits(found), v)
	}
	if checks == nil {
		check(t.field, "is there", f.describeAbsence(), whole)
	}
	return checks
}

// closestInstance returns the instance that satisfies the most expressions, and how many instances there are.
func (t *term) closestInstance(f *feature) (closest map[string]string, count int) {
	most := -1
	for instance := range f.eachInstance {
		score := 0
		for _, e := range t.expressions {
			if _, v := e.onInstance(instance); v.state == Match {
				score++
			}
		}
		if count++; score > most {
			closest, most = instance, score
		}
	}
	return closest, count
}

func (e *expression) onInstance(instance map[string]string) (actual string, v verdict) {
	if value, found := instance[e.element]; found {
		return describeValue(value), verdictOf(e.onValue(value))
	}
	return "absent", verdictOf(e.onMissing(), nil)
}

func (e *expression) String() string {
	subject, values := e.element, ""
	if subject == "" {
		subject = "a name"
	}
	if len(e.values) > 0 {
		values = " [" + strings.Join(e.values, ", ") + "]"
	}
	return strings.TrimSpace(subject+" "+string(e.op)) + values
}

func (f *feature) describe(element string) string {
	if value, found := f.attribute(element); found {
		return describeValue(value)
	}
	if f.flag(element) {
		return "present, with no value"
	}
	return "absent"
}

func (f *feature) describeAbsence() string {
	switch {
	case f.hasSets():
		return "present"
	case len(f.instances) == 0:
		return "the node has no such feature"
	}
	return fmt.Sprint(len(slices.Concat(f.instances...)), " instances")
}

func describeValue(value string) string { return fmt.Sprintf("%.100q", value) }

func describeHits(found hits) string {
	if len(found) == 0 {
		return "none"
	}
	if name := found[0]["Name"]; name != "" {
		return fmt.Sprintf("%s (%d in all)", name, len(found))
	}
	return fmt.Sprint("on ", len(found), " instances")
}
