package plan

import (
	"encoding/binary"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/intern"
	"github.com/holdfast-k8s/holdfast/internal/kube"
)

// ReportReader makes Reports that share whatever they have in common, which in a fleet is nearly everything.
// The zero ReportReader is ready for use.
type ReportReader struct {
	texts       intern.Texts
	flags       intern.Table[nfd.FlagFeatureSet]
	attributes  intern.Table[nfd.AttributeFeatureSet]
	instances   intern.Table[nfd.InstanceFeatureSet]
	labels      intern.Table[map[string]string]
	provenances intern.Table[api.Provenance]
}

// Read reads a NodeFeature.
func (rr *ReportReader) Read(object *kube.RawReport) *Report {
	r := &Report{
		Namespace: object.Namespace, Name: object.Name,
		Revision:   kube.Revision(object),
		Written:    object.CreationTimestamp.Time,
		BootID:     object.Annotations[api.BootIDAnnotation],
		ByWorker:   kube.IsWorkerReport(object),
		FeatureSet: object.Annotations[api.FeatureSetAnnotation],
	}
	// The admission policy cannot check the hash in a shortened name, but it can check the whole name.
	if api.NodeName(object) != "" {
		r.NodeLabel = object.Labels[nfd.NodeFeatureObjNodeNameLabel]
	}
	for _, owner := range object.OwnerReferences {
		r.Owners = strings.TrimPrefix(r.Owners+","+owner.Kind, ",")
	}
	for _, fields := range object.ManagedFields {
		if fields.Time != nil && fields.Time.After(r.Written) {
			r.Written = fields.Time.Time
		}
	}
	// What does not parse stays unset, as it is in the reports of NFD's worker and of third parties.
	r.BootTime, _ = time.Parse(time.RFC3339, object.Annotations[api.BootTimeAnnotation])

	features := object.Spec.Features
	r.shared = make([]any, 0, len(features.Flags)+len(features.Attributes)+len(features.Instances)+2)
	r.Spec.Features = nfd.Features{
		Flags:      readFeatures(r, &rr.texts, &rr.flags, features.Flags),
		Attributes: readFeatures(r, &rr.texts, &rr.attributes, features.Attributes),
		Instances:  readFeatures(r, &rr.texts, &rr.instances, features.Instances),
	}
	r.Spec.Labels = hold(r, rr.labels.Get(object.Spec.Labels, func() map[string]string { return rr.texts.Map(decoded[map[string]string](object.Spec.Labels)) }))
	if text, ok := object.Annotations[api.ProvenanceAnnotation]; ok {
		r.Provenance = hold(r, rr.provenances.Get(provenanceKey(text, &r.Spec), func() api.Provenance {
			provenance, _ := api.DecodeProvenance(text, &r.Spec)
			return provenance
		}))
	}
	return r
}

// provenanceKey has the annotation and the names that its positions refer to. Their values differ far more often.
func provenanceKey(text string, spec *nfd.NodeFeatureSpec) []byte {
	key := strconv.AppendQuote(nil, text)
	for _, names := range []map[string]string{spec.Labels, spec.Features.Attributes[api.LocalFeature].Elements, spec.Features.Attributes[api.LocalLabel].Elements} {
		for _, name := range slices.Sorted(maps.Keys(names)) {
			key = append(binary.AppendUvarint(key, uint64(len(name)+1)), name...)
		}
		key = append(key, 0)
	}
	return key
}

func readFeatures[V any](r *Report, texts *intern.Texts, table *intern.Table[V], raw map[string]json.RawMessage) map[string]V {
	features := make(map[string]V, len(raw))
	for name, text := range raw {
		features[texts.Of(name)] = hold(r, table.Get(text, func() V { return decoded[V](text) }))
	}
	return features
}

func decoded[V any](text json.RawMessage) (value V) {
	_ = json.Unmarshal(text, &value) // The API server has checked it against the schema.
	return value
}

// hold keeps a value in its table for as long as the report lives.
func hold[V any](r *Report, value *V) V {
	r.shared = append(r.shared, value)
	return *value
}
