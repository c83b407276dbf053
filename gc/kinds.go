package gc

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/kube"
)

var nodeResource = corev1.SchemeGroupVersion.WithResource("nodes")

// kind is a kind of object that describes one node.
type kind struct {
	name     string
	resource schema.GroupVersionResource
	// nodeOf returns the node that an object describes, or "" if it does not say.
	nodeOf func(metav1.Object) string
	// selector returns a label selector that matches at least the objects of these nodes.
	selector func(nodes []string) string
	// own reports whether Holdfast wrote the object, rather than a third party.
	own func(metav1.Object) bool
}

// kinds is what both the collector and cleanup deal with.
var kinds = []kind{nodeFeatures}

var nodeFeatures = kind{
	name:     "NodeFeature",
	resource: kube.NFDResource(api.NodeFeatures),
	nodeOf:   api.NodeName,
	selector: api.ReportSelector,
	own:      isWorkerReport,
}

func isWorkerReport(object metav1.Object) bool {
	_, versioned := object.GetAnnotations()[nfd.WorkerVersionAnnotation]
	return versioned && object.GetName() == api.NodeName(object)
}

// each visits the objects of the kind that name a node and are not being deleted already.
// Without its CRD there are none.
func (k kind) each(ctx context.Context, client metadata.Interface, namespace string, options metav1.ListOptions,
	visit func(node string, found metav1.Object),
) error {
	err := kube.Each(ctx, client.Resource(k.resource).Namespace(namespace), options, func(found *metav1.PartialObjectMetadata) {
		if node := k.nodeOf(found); node != "" && found.DeletionTimestamp == nil {
			visit(node, found)
		}
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("listing %s: %w", k.resource.Resource, err)
	}
	return nil
}
