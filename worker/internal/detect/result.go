package detect

import (
	"fmt"
	"maps"
	"regexp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/worker/internal/source"
)

func newResult() Result {
	return Result{
		Spec: nfd.NodeFeatureSpec{Features: *nfd.NewFeatures(), Labels: map[string]string{}},
		Provenance: api.Provenance{
			Labels: map[string]string{}, Unknown: map[string]string{}, Stale: map[string]string{}, Fixed: map[string]bool{},
		},
		Dropped: map[string]string{},
	}
}

func (r *Result) addFeature(key string, value source.Value) {
	if value.Flags != nil {
		r.Spec.Features.Flags[key] = nfd.FlagFeatureSet{Elements: value.Flags}
	}
	if value.Attributes != nil {
		r.Spec.Features.Attributes[key] = nfd.AttributeFeatureSet{Elements: value.Attributes}
	}
	if value.Instances != nil {
		r.Spec.Features.Instances[key] = nfd.InstanceFeatureSet{Elements: value.Instances}
	}
}

func (r *Result) removeFeatures(patterns []string) {
	features := r.Spec.Features
	maps.DeleteFunc(features.Flags, func(key string, _ nfd.FlagFeatureSet) bool { return matchesAny(patterns, key) })
	maps.DeleteFunc(features.Attributes, func(key string, _ nfd.AttributeFeatureSet) bool { return matchesAny(patterns, key) })
	maps.DeleteFunc(features.Instances, func(key string, _ nfd.InstanceFeatureSet) bool { return matchesAny(patterns, key) })
}

// revisitBy brings Revisit forward to a time, unless that is zero.
func (r *Result) revisitBy(at time.Time) {
	if !at.IsZero() && (r.Revisit.IsZero() || at.Before(r.Revisit)) {
		r.Revisit = at
	}
}

// valueIn is the reverse of addFeature.
func valueIn(features *nfd.Features, key string) source.Value {
	var value source.Value
	if set, found := features.Flags[key]; found {
		value.Flags = orEmpty(set.Elements)
	}
	if set, found := features.Attributes[key]; found {
		value.Attributes = orEmpty(set.Elements)
	}
	if set, found := features.Instances[key]; found {
		value.Instances = append([]nfd.InstanceFeature{}, set.Elements...)
	}
	return value
}

// labelPrefix returns what a source's label names get if they have no namespace.
func labelPrefix(s source.Source) string {
	return nfd.FeatureLabelNs + "/" + s.Name + "-"
}

// addLabels adds the labels of one input over those of earlier ones.
func (r *Result) addLabels(input, prefix string, labels map[string]string, whiteList *regexp.Regexp) {
	for key, value := range labels {
		if !strings.Contains(key, "/") {
			key = prefix + key
		}
		if whiteList != nil && !whiteList.MatchString(key[strings.Index(key, "/")+1:]) {
			continue
		}
		if reason := r.whyInvalid(key, value); reason != "" {
			r.Dropped[key] = input + ": " + reason
			continue
		}
		if earlier, found := r.Provenance.Labels[key]; found && earlier != input {
			r.Provenance.Override(earlier, key, r.Spec.Labels[key])
		}
		r.Spec.Labels[key], r.Provenance.Labels[key] = value, input
	}
}

// addFault records that an input cannot be read, if fault is not nil.
func (r *Result) addFault(input string, fault error, hasLastGoodValue bool) {
	switch {
	case fault != nil && hasLastGoodValue:
		r.Provenance.Stale[input] = validText(fault.Error())
	case fault != nil:
		r.Provenance.Unknown[input] = validText(fault.Error())
	}
}

func (r *Result) whyInvalid(key, value string) string {
	if known, found := r.valid[key]; found && known == value {
		return ""
	}
	if problems := validation.IsQualifiedName(key); len(problems) > 0 {
		return "invalid name: " + withoutExample(problems[0])
	}
	if problems := validation.IsValidLabelValue(value); len(problems) > 0 {
		return fmt.Sprintf("invalid value %q: %s", value, withoutExample(problems[0]))
	}
	return ""
}

func withoutExample(problem string) string {
	problem, _, _ = strings.Cut(problem, " (e.g.")
	return problem
}
