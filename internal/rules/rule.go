// Package rules compiles and evaluates the rules of NodeFeatureRules, NodeFeatureGroups and the worker's custom source.
// It does no I/O, and the same rule and features always give the same outcome. docs/rules.md describes the language.
package rules

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/internal/rules/template"
)

// Backreferences is the feature that has the labels and variables of earlier rules.
const Backreferences = nfd.RuleBackrefDomain + "." + nfd.RuleBackrefFeature

// FieldError is a fault in one field of a rule, found when it is compiled or when it runs.
type FieldError struct {
	// Field is a path within the rule, such as "matchFeatures[0].matchExpressions[vendor]".
	Field string
	Cause error
}

func (e *FieldError) Error() string { return e.Field + ": " + e.Cause.Error() }
func (e *FieldError) Unwrap() error { return e.Cause }

var fieldKey = regexp.MustCompile(`\[[^]]*]|\w+`)

// Path splits Field into keys and indexes.
func (e *FieldError) Path() []string {
	keys := fieldKey.FindAllString(e.Field, -1)
	for i := range keys {
		keys[i] = strings.Trim(keys[i], "[]")
	}
	return keys
}

// Rule is a compiled rule. It never changes, so any number of goroutines can evaluate it.
type Rule struct {
	Spec nfd.Rule
	// Invalid, if not nil, is the first fault in the rule, which then fails on every node.
	Invalid *FieldError

	all          matcher
	any          []matcher
	labels, vars *template.Template
	// prefixes has what the names that the templates make can start with.
	prefixes []string
}

// matcher is a list of terms that must all match.
type matcher []term

type term struct {
	field   string
	feature string
	// domain and name are where templates find the term's matched elements.
	domain, name string
	// expressions is nil without matchExpressions, and sorted by element.
	expressions []*expression
	matchName   *expression
}

// Compile never fails: an invalid rule has to keep its place, since later rules may refer to it.
func Compile(spec nfd.Rule) *Rule {
	r := &Rule{Spec: spec}
	r.all = r.compileMatcher("matchFeatures", spec.MatchFeatures)
	for i, entry := range spec.MatchAny {
		r.any = append(r.any, r.compileMatcher(fmt.Sprintf("matchAny[%d].matchFeatures", i), entry.MatchFeatures))
	}
	r.labels = r.compileTemplate("labelsTemplate", spec.LabelsTemplate)
	r.vars = r.compileTemplate("varsTemplate", spec.VarsTemplate)
	return r
}

// CompileGroupRule compiles a rule of a NodeFeatureGroup.
func CompileGroupRule(spec nfd.GroupRule) *Rule {
	return Compile(nfd.Rule{
		Name: spec.Name, Vars: spec.Vars, VarsTemplate: spec.VarsTemplate, MatchFeatures: spec.MatchFeatures, MatchAny: spec.MatchAny,
	})
}

func (r *Rule) check(field string, err error) {
	if err != nil && r.Invalid == nil {
		r.Invalid = &FieldError{field, err}
	}
}

func (r *Rule) compileTemplate(field, text string) *template.Template {
	if text == "" {
		return nil
	}
	r.prefixes = append(r.prefixes, namePrefixes(text)...)
	parsed, err := template.Parse(text)
	r.check(field, err)
	return parsed
}

func (r *Rule) compileMatcher(field string, specs nfd.FeatureMatcher) matcher {
	terms := make(matcher, len(specs))
	for i, spec := range specs {
		t := term{field: fmt.Sprintf("%s[%d]", field, i), feature: strings.ToLower(spec.Feature)}
		var dotted bool
		if t.domain, t.name, dotted = strings.Cut(spec.Feature, "."); !dotted {
			t.domain = t.feature
		}
		if spec.Feature == "" {
			r.check(t.field+".feature", errors.New("it is empty"))
		}
		if set := spec.MatchExpressions; set != nil {
			t.expressions = []*expression{}
			for _, element := range slices.Sorted(maps.Keys(*set)) {
				t.expressions = append(t.expressions, r.compileExpression(t.field+".matchExpressions["+element+"]", element, (*set)[element]))
			}
		}
		if spec.MatchName != nil {
			t.matchName = r.compileExpression(t.field+".matchName", "", spec.MatchName)
		}
		terms[i] = t
	}
	return terms
}

func (r *Rule) compileExpression(field, element string, spec *nfd.MatchExpression) *expression {
	e := &expression{field: field, element: element}
	if spec == nil {
		r.check(field, errors.New("it has no op"))
		return e
	}
	var err error
	e.op, e.values, e.canFail = spec.Op, spec.Value, orderings[spec.Op] != nil
	e.test, err = compileTest(spec)
	r.check(field, err)
	return e
}

// HasTemplate reports whether the names of the rule's outputs can depend on the node.
func (r *Rule) HasTemplate() bool { return r.Spec.LabelsTemplate != "" || r.Spec.VarsTemplate != "" }

// Reads reports whether the rule's outcome can depend on an element of a feature.
func (r *Rule) Reads(feature, element string) bool {
	return r.hasTerm(feature, func(t term) bool {
		return t.matchName != nil || slices.ContainsFunc(t.expressions, func(e *expression) bool { return e.element == element })
	})
}

// MatchesOnAbsence reports whether the rule asks for some element of a feature not to exist.
func (r *Rule) MatchesOnAbsence(feature string) bool {
	return r.hasTerm(feature, func(t term) bool {
		return slices.ContainsFunc(t.expressions, func(e *expression) bool { return e.op == nfd.MatchDoesNotExist })
	})
}

func (r *Rule) hasTerm(feature string, wanted func(term) bool) bool {
	return slices.ContainsFunc(slices.Concat(r.all, slices.Concat(r.any...)), func(t term) bool { return t.feature == feature && wanted(t) })
}
