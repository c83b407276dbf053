package custom

import (
	"fmt"
	"strings"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/internal/config"
)

type terms []struct {
	Feature          string       `json:"feature"`
	MatchExpressions *expressions `json:"matchExpressions"`
	MatchName        *expression  `json:"matchName"`
}

func (t terms) spec() (matcher nfd.FeatureMatcher) {
	for _, term := range t {
		matcher = append(matcher, nfd.FeatureMatcherTerm{
			Feature:          term.Feature,
			MatchExpressions: (*nfd.MatchExpressionSet)(term.MatchExpressions),
			MatchName:        (*nfd.MatchExpression)(term.MatchName),
		})
	}
	return matcher
}

// expressions is a map of expressions, or a list of "key" and "key=value".
type expressions nfd.MatchExpressionSet

func (e *expressions) UnmarshalConfig(from config.Value) error {
	*e = expressions{}
	if !from.IsList() {
		var written map[string]expression
		err := from.Decode(&written)
		for key, one := range written {
			(*e)[key] = (*nfd.MatchExpression)(&one)
		}
		return err
	}
	var items []string
	err := from.Decode(&items)
	for _, item := range items {
		key, value, hasValue := strings.Cut(item, "=")
		if key = strings.TrimSpace(key); key == "" {
			from.Warn(fmt.Sprintf("%q has no name", item))
		} else if (*e)[key] != nil {
			from.Warn(fmt.Sprintf("%q is listed twice", key))
		}
		(*e)[key] = &nfd.MatchExpression{Op: nfd.MatchExists}
		if hasValue {
			(*e)[key] = &nfd.MatchExpression{Op: nfd.MatchIn, Value: []string{strings.TrimSpace(value)}}
		}
	}
	return err
}

// expression is written in full, as the values of In, or as null for Exists.
type expression nfd.MatchExpression

func (e *expression) UnmarshalConfig(from config.Value) error {
	var written struct {
		Op    nfd.MatchOp   `json:"op"`
		Value values        `json:"value"`
		Type  nfd.ValueType `json:"type"`
	}
	var err error
	switch {
	case from.IsNull():
		written.Op = nfd.MatchExists
	case from.IsMap():
		err = from.Decode(&written)
	default:
		written.Op, err = nfd.MatchIn, from.Decode(&written.Value)
	}
	*e = expression{Op: written.Op, Value: nfd.MatchValue(written.Value), Type: written.Type}
	return err
}

// values is a list, or one value alone.
type values []string

func (v *values) UnmarshalConfig(from config.Value) error {
	if from.IsList() || from.IsNull() {
		return from.Decode((*[]string)(v))
	}
	*v = values{""}
	return from.Decode(&(*v)[0])
}
