package compat

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/utils/ptr"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/internal/rules"
)

// NFDSet is an entry of NFD's output.
type NFDSet struct {
	Rules []NFDRule `json:"rules"`
	Heading
}

// NFDRule is a rule in NFD's output.
type NFDRule struct {
	Name    string `json:"name"`
	IsMatch bool   `json:"isMatch"`
	NFDMatcher
	Any []NFDMatcher `json:"matchedAny,omitempty"`
}

// NFDMatcher has every expression of some terms, whether it passes or not.
type NFDMatcher struct {
	Expressions []NFDExpression `json:"matchedExpressions,omitempty"`
}

// NFDExpression is how an expression comes out by itself. Its Name is empty under matchName.
type NFDExpression struct {
	Feature     string              `json:"feature"`
	Name        string              `json:"name"`
	Expression  nfd.MatchExpression `json:"expression"`
	MatcherType string              `json:"matcherType"`
	IsMatch     bool                `json:"isMatch"`
}

// Text is the expression as NFD's tables show it.
func (e NFDExpression) Text() string {
	if len(e.Expression.Value) == 0 {
		return fmt.Sprintf("{op: %q}", e.Expression.Op)
	}
	return fmt.Sprintf("{op: %q, value: %q}", e.Expression.Op, e.Expression.Value)
}

// AsNFD returns results in the form that NFD prints.
func AsNFD(results []SetResult) []NFDSet {
	sets := make([]NFDSet, len(results))
	for i, result := range results {
		sets[i].Heading = result.Heading
		for _, rule := range result.Rules {
			sets[i].Rules = append(sets[i].Rules, rule.nfd)
		}
	}
	return sets
}

func asNFD(spec nfd.GroupRule, state rules.State, scope *rules.Scope) NFDRule {
	rule := NFDRule{Name: spec.Name, IsMatch: state == rules.Match, NFDMatcher: tryEach(spec.MatchFeatures, scope)}
	for _, entry := range spec.MatchAny {
		rule.Any = append(rule.Any, tryEach(entry.MatchFeatures, scope))
	}
	return rule
}

func tryEach(terms nfd.FeatureMatcher, scope *rules.Scope) NFDMatcher {
	var all []NFDExpression
	try := func(alone nfd.FeatureMatcherTerm, matcherType, name string, expression *nfd.MatchExpression) {
		outcome, _ := scope.Explain(rules.Compile(nfd.Rule{MatchFeatures: nfd.FeatureMatcher{alone}}))
		all = append(all, NFDExpression{alone.Feature, name, ptr.Deref(expression, nfd.MatchExpression{}), matcherType, outcome.State == rules.Match})
	}
	for _, term := range terms {
		for name, expression := range ptr.Deref(term.MatchExpressions, nil) {
			try(nfd.FeatureMatcherTerm{Feature: term.Feature, MatchExpressions: &nfd.MatchExpressionSet{name: expression}}, "matchExpression", name, expression)
		}
		if term.MatchName != nil {
			try(nfd.FeatureMatcherTerm{Feature: term.Feature, MatchName: term.MatchName}, "matchName", "", term.MatchName)
		}
	}
	slices.SortStableFunc(all, func(a, b NFDExpression) int {
		return cmp.Or(cmp.Compare(a.Feature, b.Feature), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Text(), b.Text()))
	})
	return NFDMatcher{all}
}
