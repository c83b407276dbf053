package controller

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/internal/plan"
)

// crdWatch follows the CRD of one kind of input. Deleting a CRD deletes its objects first,
// and only the CRD itself tells that from their deletion one by one.
type crdWatch struct {
	name    string
	crd     *kube.Mirror[*metav1.PartialObjectMetadata, plan.CRD]
	objects mirror
}

// watchCRD adds the mirror of a resource's objects to the caches, along with that of its CRD.
func (c *caches) watchCRD(client *kube.Client, resource string, objects mirror, to listener) {
	name := kube.CRDName(resource)
	crd := kube.NewMirror(client.Metadata.Resource(kube.CRDs), kube.MirrorOptions[*metav1.PartialObjectMetadata, plan.CRD]{
		Resource: "the CRD " + name, FieldSelector: kube.Named(name), MaxBackoff: maxWatchBackoff,
		Convert: func(object *metav1.PartialObjectMetadata) *plan.CRD { return new(plan.StateOfCRD(object)) },
		Changed: func(before, after *plan.CRD) {
			if before == nil || after == nil || *before != *after {
				to.everyNodeChanged()
			}
		},
	})
	c.crds[resource], c.all = crdWatch{name, crd, objects}, append(c.all, objects, crd)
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
