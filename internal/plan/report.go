package plan

import (
	"time"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/kube"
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

	Spec       nfd.NodeFeatureSpec
	Provenance api.Provenance
}

// NewReport reads a NodeFeature, and shares its spec.
func NewReport(object *nfd.NodeFeature) *Report {
	r := &Report{
		Namespace: object.Namespace, Name: object.Name,
		NodeLabel: object.Labels[nfd.NodeFeatureObjNodeNameLabel],
		Revision:  kube.Revision(object),
		Written:   object.CreationTimestamp.Time,
		BootID:    object.Annotations[api.BootIDAnnotation],
		Spec:      object.Spec,
		ByWorker:  object.Annotations[nfd.WorkerVersionAnnotation] != "" && object.Name == api.NodeName(object),
	}
	if api.NodeName(object) == "" {
		// The admission policy cannot check the hash in a shortened name, but it can check the whole name.
		r.NodeLabel = ""
	}
	for _, fields := range object.ManagedFields {
		if fields.Time != nil && fields.Time.After(r.Written) {
			r.Written = fields.Time.Time
		}
	}
	// What does not parse stays unset, as it is in the reports of NFD's worker and of third parties.
	r.BootTime, _ = time.Parse(time.RFC3339, object.Annotations[api.BootTimeAnnotation])
	if text, ok := object.Annotations[api.ProvenanceAnnotation]; ok {
		r.Provenance, _ = api.DecodeProvenance(text, &object.Spec)
	}
	return r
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
