package gc

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/kube"
)

// kind is a kind of object that describes one node.
type kind struct {
	name     string
	resource schema.GroupVersionResource
	// nodeOf returns the node that an object describes, or "" if it does not say.
	nodeOf func(metav1.Object) string
	// narrow makes a list one of at least the objects of these nodes.
	narrow func(options *metav1.ListOptions, nodes []string)
	// own reports whether Holdfast wrote the object, rather than a third party, and did so from a namespace unless that is empty.
	own func(object metav1.Object, namespace string) bool
	// clusterWide is true if the objects are in no namespace, and optional if the right to list them may be missing.
	clusterWide, optional bool
}

// kinds is what both the collector and cleanup deal with.
var kinds = []kind{nodeFeatures, topologies}

var nodeFeatures = kind{
	name:     "NodeFeature",
	resource: kube.NFDResource(api.NodeFeatures),
	nodeOf:   api.NodeName,
	narrow:   func(options *metav1.ListOptions, nodes []string) { options.LabelSelector = api.ReportSelector(nodes) },
	own:      func(object metav1.Object, _ string) bool { return kube.IsWorkerReport(object) },
}

var topologies = kind{
	name:     "NodeResourceTopology",
	resource: kube.Topologies,
	nodeOf:   metav1.Object.GetName,
	narrow: func(options *metav1.ListOptions, nodes []string) {
		if len(nodes) == 1 {
			options.FieldSelector = kube.Named(nodes[0])
		}
	},
	own:         isUpdatersTopology,
	clusterWide: true, optional: true,
}

func isUpdatersTopology(object metav1.Object, namespace string) bool {
	// Before NFD applied its objects, their manager had the name of the program.
	written := slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == kube.TopologyManager || entry.Manager == "nfd-topology-updater"
	})
	return written && (namespace == "" || slices.ContainsFunc(object.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
		return owner.Kind == "Namespace" && owner.Name == namespace
	}))
}

// each visits the live objects of the kind that name a node.
func (k kind) each(ctx context.Context, client metadata.Interface, namespace string, options metav1.ListOptions,
	visit func(node string, found metav1.Object),
) error {
	if k.clusterWide {
		namespace = metav1.NamespaceNone
	}
	err := eachLive(ctx, client, k.resource, namespace, options, func(found metav1.Object) {
		if node := k.nodeOf(found); node != "" {
			visit(node, found)
		}
	})
	if k.optional && apierrors.IsForbidden(err) {
		return nil
	}
	return err
}

// eachLive visits the objects that are not being deleted already. Without their CRD there are none.
func eachLive(ctx context.Context, client metadata.Interface, resource schema.GroupVersionResource, namespace string,
	options metav1.ListOptions, visit func(metav1.Object),
) error {
	err := kube.Each(ctx, client.Resource(resource).Namespace(namespace), options, func(found *metav1.PartialObjectMetadata) {
		if found.DeletionTimestamp == nil {
			visit(found)
		}
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("listing %s: %w", resource.Resource, err)
	}
	return nil
}
