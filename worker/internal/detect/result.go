package detect

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/worker/internal/source"
)

func newResult() Result {
	return Result{
		Spec:       nfd.NodeFeatureSpec{Features: *nfd.NewFeatures(), Labels: map[string]string{}},
		Provenance: api.Provenance{Labels: map[string]string{}, Unknown: map[string]string{}, Stale: map[string]string{}},
		Dropped:    map[string]string{},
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
	return validValue(value)
}

func (r *Result) addLabels(f *feature, whiteList *regexp.Regexp) {
	if f.Labels == nil || !f.value.Present() {
		return
	}
	for key, value := range f.Labels(f.value) {
		if !strings.Contains(key, "/") {
			key = nfd.FeatureLabelNs + "/" + f.source + "-" + key
		}
		if _, name, _ := strings.Cut(key, "/"); whiteList != nil && !whiteList.MatchString(name) {
			continue
		}
		if reason := whyInvalid(key, value); reason != "" {
			r.Dropped[key] = reason
			continue
		}
		r.Spec.Labels[key], r.Provenance.Labels[key] = value, f.key
	}
}

func whyInvalid(key, value string) string {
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
