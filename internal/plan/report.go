package plan

import (
	"maps"
	"time"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
)

// Report is what plans need of a NodeFeature.
type Report struct {
	Namespace, Name string
	// NodeLabel is the value of its node-name label.
	NodeLabel string
	Revision  uint64
	// ByWorker is true if a worker of Holdfast or NFD wrote it, in whatever namespace.
	ByWorker bool
	// Written is the latest time at which the API server is known to have stored it.
	Written  time.Time
	BootID   string
	BootTime time.Time

	// Spec and Provenance are shared with other reports, and must not be changed.
	Spec       nfd.NodeFeatureSpec
	Provenance api.Provenance
	// FeatureSet, if set, names the object in the report's namespace that has its kernel config, or is asked to.
	FeatureSet string

	// Owners has the kinds of its owners, with commas between.
	Owners string

	shared []any
}

// Refers reports whether the kernel config is in the FeatureSet instead of the report.
func (r *Report) Refers() bool { return r.FeatureSet != "" && !r.has(api.SharedFeature) }

// Whole returns a report that refers to a set with the elements of that. If it is nil or damaged, the feature is unknown.
func (r *Report) Whole(set *FeatureSet) *Report {
	whole := *r
	if set == nil || set.Elements == nil {
		whole.Provenance.Unknown = withEntry(r.Provenance.Unknown, api.SharedFeature, "the FeatureSet "+r.FeatureSet+" is missing, damaged or unreadable")
	} else {
		whole.Spec.Features.Attributes = withEntry(r.Spec.Features.Attributes, api.SharedFeature, nfd.AttributeFeatureSet{Elements: set.Elements})
	}
	return &whole
}

func withEntry[V any](m map[string]V, key string, value V) map[string]V {
	wider := make(map[string]V, len(m)+1)
	maps.Copy(wider, m)
	wider[key] = value
	return wider
}

// workerMark, among the names of a report, says that a worker wrote it. No feature has this name.
const workerMark = ""

// names yields the name of each feature in the report, and workerMark if that applies.
func (r *Report) names(yield func(string) bool) {
	if !r.ByWorker || yield(workerMark) {
		r.featureNames(yield)
	}
}

func (r *Report) has(feature string) bool {
	_, flags := r.Spec.Features.Flags[feature]
	_, attributes := r.Spec.Features.Attributes[feature]
	_, instances := r.Spec.Features.Instances[feature]
	return flags || attributes || instances
}

func (r *Report) featureNames(yield func(string) bool) {
	_ = yieldKeys(r.Spec.Features.Flags, yield) &&
		yieldKeys(r.Spec.Features.Attributes, yield) &&
		yieldKeys(r.Spec.Features.Instances, yield)
}

func yieldKeys[V any](m map[string]V, yield func(string) bool) bool {
	for key := range m {
		if !yield(key) {
			return false
		}
	}
	return true
}
