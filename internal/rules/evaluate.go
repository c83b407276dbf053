package rules

import (
	"maps"
	"slices"

	"github.com/holdfast-k8s/holdfast/internal/rules/template"
)

// Outcome is how a rule came out on one node.
type Outcome struct {
	State State
	// Causes are those of the gaps that made it Unknown.
	Causes []string
	// Err is a *FieldError that says why it Failed.
	Err error
	// Labels and Vars are those of a Match, templates included. They may be the rule's own maps: do not change them.
	Labels, Vars map[string]string
}

// Evaluate runs a rule, and gives its labels and variables to later rules in the scope.
//
// If the outcome is Unknown, so are the backreferences that it might have given. If it Failed, that is left to the
// caller, who knows what the rule gave before and what to call the cause: see Withhold.
func (s *Scope) Evaluate(r *Rule) Outcome {
	if r.Invalid != nil {
		return Outcome{State: Failed, Err: r.Invalid}
	}
	result, inputs := r.match(s)
	outcome := Outcome{State: result.state, Causes: result.causes, Err: result.err}
	switch result.state {
	case Match:
		var err error
		if outcome.Labels, err = expand("labelsTemplate", r.labels, inputs, r.Spec.Labels); err == nil {
			outcome.Vars, err = expand("varsTemplate", r.vars, inputs, r.Spec.Vars)
		}
		if err != nil {
			return Outcome{State: Failed, Err: err}
		}
		s.Remember(outcome.Labels)
		s.Remember(outcome.Vars)
	case Unknown:
		slices.Sort(outcome.Causes)
		outcome.Causes = slices.Compact(outcome.Causes)
		// A template can give any name, one that an earlier rule gave too.
		for _, cause := range outcome.Causes {
			s.Withhold(cause, func(name string, _ bool) bool { return r.MayGive(name) })
		}
	}
	return outcome
}

// match also returns the data of each run of the rule's templates.
func (r *Rule) match(scope *Scope) (verdict, []template.Data) {
	var inputs []template.Data
	evaluate := func(m matcher) verdict {
		result, data := m.evaluate(scope, r.HasTemplate())
		if result.state == Match && data != nil {
			inputs = append(inputs, data)
		}
		return result
	}
	result := verdictOf(len(r.any) == 0, nil)
	var undecided []string
	for _, entry := range r.any {
		one := evaluate(entry)
		if result = result.or(one); result.state == Match && !r.HasTemplate() {
			break
		}
		undecided = append(undecided, one.causes...)
	}
	// A template would run for an unknown entry too, if that matched.
	if undecided != nil && result.state == Match && r.HasTemplate() {
		result = unknownBecause(undecided)
	}
	if len(r.all) > 0 && result.state != NoMatch {
		result = result.and(evaluate(r.all))
	}
	return result, inputs
}

func (m matcher) evaluate(scope *Scope, forTemplates bool) (verdict, template.Data) {
	var data template.Data
	if forTemplates {
		data = template.Data{}
	}
	result := verdict{state: Match}
	for i := range m {
		t := &m[i]
		var matched *hits
		if forTemplates {
			matched = &hits{}
		}
		if result = result.and(t.evaluate(scope, matched)); result.state == NoMatch {
			break
		}
		if forTemplates {
			if data[t.domain] == nil {
				data[t.domain] = map[string][]map[string]string{}
			}
			data[t.domain][t.name] = append(data[t.domain][t.name], *matched...)
		}
	}
	return result, data
}

// expand runs a template once for each input. Later runs win, and static values win over all.
func expand(field string, t *template.Template, inputs []template.Data, static map[string]string) (map[string]string, error) {
	if t == nil {
		return static, nil
	}
	values := map[string]string{}
	for _, data := range inputs {
		run, err := t.Run(data)
		if err != nil {
			return nil, &FieldError{field, err}
		}
		maps.Copy(values, run)
	}
	maps.Copy(values, static)
	return values, nil
}
