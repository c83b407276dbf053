package publish

import (
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
)

// Identity is who writes the report, and about what. Only Namespace and Node are needed.
type Identity struct {
	Namespace, Node string
	PodName         string
	PodUID          types.UID
	Version         string
	BootID          string
	BootTime        time.Time
}

// Report is what a pass found.
type Report struct {
	Spec       nfd.NodeFeatureSpec
	Provenance api.Provenance
}

// object returns the NodeFeature for a report. It keeps other people's labels, annotations and finalizers
// on existing, which may be nil.
func (id Identity) object(existing *nfd.NodeFeature, report *Report, owners []metav1.OwnerReference) *nfd.NodeFeature {
	object := &nfd.NodeFeature{ObjectMeta: metav1.ObjectMeta{Namespace: id.Namespace, Name: id.Node}, Spec: report.Spec}
	if existing != nil {
		existing.ObjectMeta.DeepCopyInto(&object.ObjectMeta)
	}
	object.OwnerReferences = owners
	delete(object.Labels, api.SharedLabel)
	delete(object.Annotations, api.FeatureSetAnnotation)
	metav1.SetMetaDataLabel(&object.ObjectMeta, nfd.NodeFeatureObjNodeNameLabel, api.NodeLabelValue(id.Node))

	// The kernel's boot time moves when the clock is set, so the first reading of a boot stands.
	bootTime := object.Annotations[api.BootTimeAnnotation]
	if bootTime == "" || !id.sameBoot(existing) {
		bootTime = ""
		if !id.BootTime.IsZero() {
			bootTime = id.BootTime.UTC().Format(time.RFC3339)
		}
	}
	for key, value := range map[string]string{
		nfd.WorkerVersionAnnotation: id.Version,
		nfd.WorkerPodUIDAnnotation:  string(id.PodUID),
		api.PodNameAnnotation:       id.PodName,
		api.BootIDAnnotation:        id.BootID,
		api.BootTimeAnnotation:      bootTime,
		api.ProvenanceAnnotation:    report.Provenance.Encode(&report.Spec),
	} {
		if value == "" {
			delete(object.Annotations, key)
		} else {
			metav1.SetMetaDataAnnotation(&object.ObjectMeta, key, value)
		}
	}
	return object
}

func (id Identity) sameBoot(object *nfd.NodeFeature) bool {
	return object != nil && id.BootID != "" && object.Annotations[api.BootIDAnnotation] == id.BootID
}

// maxManagedFields is well above what the fields of a report take under Holdfast's CRD. Under NFD's, they list every feature.
const maxManagedFields = 4 << 10

// withClearedFields drops an object's managed fields, and if they were bulky leaves the value that clears them in an update.
// The API server then keeps none for that object, until someone applies it.
func withClearedFields(object *nfd.NodeFeature) *nfd.NodeFeature {
	size := 0
	for _, entry := range object.ManagedFields {
		if entry.FieldsV1 != nil {
			size += entry.FieldsV1.Size()
		}
	}
	if object.ManagedFields = nil; size > maxManagedFields {
		object.ManagedFields = []metav1.ManagedFieldsEntry{{}}
	}
	return object
}

func sameContent(a, b *nfd.NodeFeature) bool {
	return equality.Semantic.DeepEqual(a.ObjectMeta, b.ObjectMeta) && equality.Semantic.DeepEqual(a.Spec, b.Spec)
}
