package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	nrt "github.com/k8stopologyawareschedwg/noderesourcetopology-api/pkg/apis/topology/v1alpha2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-k8s/holdfast/internal/kube"
)

// InstallTopologyCRD installs the CRD of NodeResourceTopology, which stays until the next [Cluster.Use].
func (e *Env) InstallTopologyCRD() {
	e.t.Helper()
	e.Must(e.installCRDs(e.Ctx, topologyCRDFile))
}

// removeTopologyCRD deletes it by name: deleting a collection of CRDs leaves their objects in etcd.
func (e *Env) removeTopologyCRD() {
	e.t.Helper()
	e.wait("the deletion of the topology CRD", func(ctx context.Context) error {
		err := e.Dynamic.Resource(CRDs).Delete(ctx, kube.Topologies.GroupResource().String(), metav1.DeleteOptions{})
		if apierrors.IsNotFound(err) {
			return nil
		}
		return cmp.Or(err, errors.New("it is still there"))
	})
}

// Topology returns a node's NodeResourceTopology, or nil if there is none.
func (e *Env) Topology(node string) *nrt.NodeResourceTopology {
	e.t.Helper()
	return find[nrt.NodeResourceTopology](e, e.Dynamic.Resource(kube.Topologies), node)
}

// WaitForTopology waits until the [TopologyText] of a node's object has each of the texts.
func (e *Env) WaitForTopology(node string, texts ...string) (object *nrt.NodeResourceTopology) {
	e.t.Helper()
	e.Eventually("the topology of "+node, func() error {
		if object = e.Topology(node); object == nil {
			return fmt.Errorf("%s has none", node)
		}
		for _, text := range texts {
			if whole := TopologyText(object); !strings.Contains(whole, text) {
				return fmt.Errorf("%q is not in:\n%s", text, whole)
			}
		}
		return nil
	})
	return object
}

// TopologyText has the lines NAME=VALUE for attributes, and ZONE RESOURCE AVAILABLE/ALLOCATABLE/CAPACITY.
func TopologyText(object *nrt.NodeResourceTopology) (text string) {
	for _, attribute := range object.Attributes {
		text += attribute.Name + "=" + attribute.Value + "\n"
	}
	for _, zone := range object.Zones {
		for _, r := range zone.Resources {
			text += fmt.Sprintf("%s %s %d/%d/%d\n", zone.Name, r.Name, r.Available.Value(), r.Allocatable.Value(), r.Capacity.Value())
		}
	}
	return text
}
