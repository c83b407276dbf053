package controller

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/internal/plan"
)

var crdResource = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

func crdName(resource string) string { return resource + "." + nfd.SchemeGroupVersion.Group }

// crdWatch follows the CRD of one kind of input. Deleting a CRD deletes its objects first,
// and only the CRD itself tells that from their deletion one by one.
type crdWatch struct {
	name    string
	crd     *kube.Mirror[*metav1.PartialObjectMetadata, plan.CRD]
	objects mirror
}

// watchCRD adds the mirror of a resource's objects to the caches, along with that of its CRD.
func (c *caches) watchCRD(client *kube.Client, resource string, objects mirror, to listener) {
	name := crdName(resource)
	crd := kube.NewMirror(client.Metadata.Resource(crdResource), kube.MirrorOptions[*metav1.PartialObjectMetadata, plan.CRD]{
		Resource: "the CRD " + name, FieldSelector: fields.OneTermEqualSelector("metadata.name", name).String(), MaxBackoff: maxWatchBackoff,
		Convert: func(object *metav1.PartialObjectMetadata) *plan.CRD { return new(stateOfCRD(object)) },
		Changed: func(before, after *plan.CRD) {
			if before == nil || after == nil || *before != *after {
				to.everyNodeChanged()
			}
		},
	})
	c.crds[resource], c.all = crdWatch{name, crd, objects}, append(c.all, objects, crd)
}

// stateOfCRD takes nil for a CRD that does not exist.
func stateOfCRD(crd *metav1.PartialObjectMetadata) plan.CRD {
	if crd == nil || crd.DeletionTimestamp != nil {
		return plan.CRD{Missing: true}
	}
	// The timestamp is rounded down, and a grace must not be cut short.
	return plan.CRD{Created: crd.CreationTimestamp.UTC().Add(time.Second)}
}

// crd returns the state of a resource's CRD. It counts as missing until its objects are listed again.
func (c *caches) crd(resource string) plan.CRD {
	w, watched := c.crds[resource]
	if !watched {
		return plan.CRD{}
	}
	if state := w.crd.Get("", w.name); state != nil && !w.objects.Missing() {
		return *state
	}
	return plan.CRD{Missing: true}
}
