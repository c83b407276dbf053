package compat

import (
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/internal/rules"
)

// SetResult is how a set comes out on a machine.
type SetResult struct {
	Heading
	Compatible bool         `json:"compatible"`
	Rules      []RuleResult `json:"rules"`
}

// RuleResult is how one of its rules does.
type RuleResult struct {
	Name   string        `json:"name"`
	State  rules.State   `json:"state"`
	Cause  string        `json:"cause,omitempty"`
	Checks []rules.Check `json:"checks"`

	nfd NFDRule
}

// Check runs the sets in order. As in NFD, a rule sees the variables of all earlier ones, those of other sets too.
func Check(sets []Set, scope *rules.Scope) []SetResult {
	results := []SetResult{}
	for _, set := range sets {
		result := SetResult{Heading: set.Heading, Compatible: true, Rules: []RuleResult{}}
		for _, spec := range set.Rules {
			rule := checkRule(spec, scope)
			result.Rules, result.Compatible = append(result.Rules, rule), result.Compatible && rule.State == rules.Match
		}
		results = append(results, result)
	}
	return results
}

func checkRule(spec nfd.GroupRule, scope *rules.Scope) RuleResult {
	rule := rules.CompileGroupRule(spec)
	outcome, checks := scope.Explain(rule)
	result := RuleResult{Name: spec.Name, State: outcome.State, Checks: append([]rules.Check{}, checks...), nfd: asNFD(spec, outcome.State, scope)}
	if scope.Evaluate(rule); outcome.Err != nil {
		result.Cause = outcome.Err.Error()
		scope.Withhold("rule "+spec.Name, func(name string, _ bool) bool { return rule.MayGive(name) })
	}
	return result
}
