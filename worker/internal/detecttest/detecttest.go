// Package detecttest runs one source in a test, and takes its result apart.
package detecttest

import (
	"maps"
	"strings"
	"testing"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/worker/internal/detect"
	"github.com/holdfast-k8s/holdfast/worker/internal/source"
)

// Detector returns a detector of one source.
func Detector(t testing.TB, root string, s source.Source) *detect.Detector {
	t.Helper()
	host, err := hostfs.New(root)
	if err != nil {
		t.Fatal(err)
	}
	only := []string{s.Name}
	return detect.New(host, []source.Source{s}, detect.Options{FeatureSources: only, LabelSources: only})
}

// Labels returns the labels of a result without their prefix.
func Labels(result detect.Result) map[string]string {
	labels := map[string]string{}
	for key, value := range result.Spec.Labels {
		_, name, _ := strings.Cut(key, "/")
		labels[name] = value
	}
	return labels
}

// Instances returns the attributes of each instance of a feature, or nil if the result lacks the feature.
func Instances(result detect.Result, feature string) []map[string]string {
	set, found := result.Spec.Features.Instances[feature]
	if !found {
		return nil
	}
	instances := []map[string]string{}
	for _, instance := range set.Elements {
		instances = append(instances, instance.Attributes)
	}
	return instances
}

// Faults returns the unknown and the stale features with their causes.
func Faults(result detect.Result) map[string]string {
	faults := maps.Clone(result.Provenance.Unknown)
	maps.Copy(faults, result.Provenance.Stale)
	return faults
}
