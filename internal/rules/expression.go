package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
)

// expression is one operator with its values.
type expression struct {
	field   string
	element string
	op      nfd.MatchOp
	values  []string
	test    test
	// canFail is whether some inputs are errors. If none is, a search can stop at its first match.
	canFail bool
}

// test applies an operator to a value that is present.
type test func(input string) (bool, error)

const validOperators = "In, NotIn, InRegexp, Exists, DoesNotExist, Gt, Ge, Lt, Le, GtLt, GeLe, IsTrue, IsFalse"

// Operators returns the names of the operators.
func Operators() []string { return strings.Split(validOperators, ", ") }

// onValue is the result for an element with a value.
func (e *expression) onValue(input string) (bool, error) {
	matches, err := e.test(input)
	if err != nil {
		return false, &FieldError{e.field, err}
	}
	return matches, nil
}

// onFlag is the result for an element that is there but has no value.
func (e *expression) onFlag() bool { return e.op == nfd.MatchExists || e.op == nfd.MatchAny }

// onMissing is the result for an element that is not there.
func (e *expression) onMissing() bool { return e.op == nfd.MatchDoesNotExist || e.op == nfd.MatchAny }

func compileTest(spec *nfd.MatchExpression) (test, error) {
	plain := func(matches func(string) bool) test {
		return func(input string) (bool, error) { return matches(input), nil }
	}
	switch spec.Op {
	case nfd.MatchAny, nfd.MatchExists, nfd.MatchDoesNotExist:
		return plain(func(string) bool { return spec.Op != nfd.MatchDoesNotExist }), needsValues(spec, 0)
	case nfd.MatchIsTrue, nfd.MatchIsFalse:
		want := strconv.FormatBool(spec.Op == nfd.MatchIsTrue)
		return plain(func(input string) bool { return input == want }), needsValues(spec, 0)
	case nfd.MatchIn, nfd.MatchNotIn:
		return plain(func(input string) bool { return slices.Contains(spec.Value, input) == (spec.Op == nfd.MatchIn) }), needsSomeValues(spec)
	case nfd.MatchInRegexp:
		patterns := make([]*regexp.Regexp, len(spec.Value))
		for i, value := range spec.Value {
			var err error
			if patterns[i], err = regexp.Compile(value); err != nil {
				return nil, err
			}
		}
		return plain(func(input string) bool {
			return slices.ContainsFunc(patterns, func(pattern *regexp.Regexp) bool { return pattern.MatchString(input) })
		}), needsSomeValues(spec)
	}
	return compileOrdering(spec)
}

func needsValues(spec *nfd.MatchExpression, count int) error {
	if len(spec.Value) != count {
		return fmt.Errorf("%s takes %s, and has %d", spec.Op, []string{"no values", "one value", "two values"}[count], len(spec.Value))
	}
	return nil
}

func needsSomeValues(spec *nfd.MatchExpression) error {
	if len(spec.Value) == 0 {
		return fmt.Errorf("%s takes at least one value", spec.Op)
	}
	return nil
}
