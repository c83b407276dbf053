// Package publish keeps a node's NodeResourceTopology equal to its latest scan.
package publish

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	nrt "github.com/k8stopologyawareschedwg/noderesourcetopology-api/pkg/apis/topology/v1alpha2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/holdfast-k8s/holdfast/internal/daemon"
	"github.com/holdfast-k8s/holdfast/internal/kube"
)

const maxBackoff = 30 * time.Second

// Publisher writes one NodeResourceTopology. It is for one goroutine.
type Publisher struct {
	client    *kube.Client
	namespace string
	mirror    *kube.Mirror[*nrt.NodeResourceTopology, nrt.NodeResourceTopology]
	// owners is nil until it has been looked up.
	owners []metav1.OwnerReference
	// wanted is the last object that was to be published.
	wanted  *nrt.NodeResourceTopology
	changed daemon.Signal

	writes, failures prometheus.Counter
}

// New returns a publisher whose object belongs to namespace, so that it goes with that.
func New(client *kube.Client, namespace, node string, registry prometheus.Registerer) *Publisher {
	p := &Publisher{
		changed: daemon.NewSignal(), client: client, namespace: namespace,
		writes: promauto.With(registry).NewCounter(prometheus.CounterOpts{
			Name: "holdfast_topology_updater_writes_total", Help: "Times that the NodeResourceTopology was written.",
		}),
		failures: promauto.With(registry).NewCounter(prometheus.CounterOpts{
			Name: "holdfast_topology_updater_write_failures_total", Help: "Attempts to write the NodeResourceTopology that failed.",
		}),
	}
	p.mirror = kube.NewMirror(client.Topologies(), kube.MirrorOptions[*nrt.NodeResourceTopology, nrt.NodeResourceTopology]{
		Resource: kube.Topologies.Resource, FieldSelector: kube.Named(node), MaxBackoff: maxBackoff,
		Convert: func(object *nrt.NodeResourceTopology) *nrt.NodeResourceTopology { return object },
		Changed: func(_, _ *nrt.NodeResourceTopology) { p.changed.Raise() },
		Listed:  p.changed.Raise,
	})
	return p
}

// Watch follows the stored object until ctx ends. It returns once the first attempt to read that is over.
// The signal is raised when the object may have changed.
func (p *Publisher) Watch(ctx context.Context) daemon.Signal {
	go p.mirror.Run(ctx)
	select {
	case <-p.mirror.Tried():
	case <-ctx.Done():
	}
	return p.changed
}

// Undone reports whether the stored object is no longer the last that was published.
func (p *Publisher) Undone() bool { return p.wanted != nil && !p.isStored(p.wanted) }

// Publish writes the object unless the watch shows that it is stored already.
// With no watch, it is left to the API server to see that nothing changes.
func (p *Publisher) Publish(ctx context.Context, object *nrt.NodeResourceTopology) error {
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	p.wanted = object
	err := p.findOwners(ctx)
	if err == nil && (p.mirror.Current() != nil || !p.isStored(object)) {
		err = p.apply(ctx, *object)
	}
	if err != nil {
		p.failures.Inc()
	}
	return err
}

func (p *Publisher) findOwners(ctx context.Context) error {
	if p.owners != nil {
		return nil
	}
	switch namespace, err := p.client.Namespaces().Get(ctx, p.namespace, metav1.GetOptions{}); {
	case err == nil:
		p.owners = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Namespace", Name: namespace.Name, UID: namespace.UID}}
	case apierrors.IsForbidden(err) || apierrors.IsNotFound(err):
		klog.InfoS("The NodeResourceTopology will have no owner", "cause", err)
		p.owners = []metav1.OwnerReference{}
	default:
		return fmt.Errorf("looking up the namespace that owns the NodeResourceTopology: %w", err)
	}
	return nil
}

func (p *Publisher) isStored(object *nrt.NodeResourceTopology) bool {
	stored := p.mirror.Get("", object.Name)
	if stored == nil {
		return false
	}
	for _, owner := range p.owners {
		if !slices.ContainsFunc(stored.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.UID == owner.UID }) {
			return false
		}
	}
	return equality.Semantic.DeepEqual(stored.Zones, object.Zones) &&
		slices.Equal(stored.Attributes, object.Attributes) && slices.Equal(stored.TopologyPolicies, object.TopologyPolicies)
}

func (p *Publisher) apply(ctx context.Context, object nrt.NodeResourceTopology) error {
	object.OwnerReferences = p.owners
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	before := p.mirror.Get("", object.Name)
	stored, err := p.client.Topologies().Patch(ctx, object.Name, types.ApplyPatchType, body,
		metav1.PatchOptions{FieldManager: kube.TopologyManager, Force: new(true)})
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("the CRD %s is not installed (Helm: topologyUpdater.createCRDs): %w", kube.Topologies.GroupResource(), err)
	} else if err != nil {
		return fmt.Errorf("writing the NodeResourceTopology: %w", err)
	}
	if p.mirror.Observe(stored); before == nil || before.ResourceVersion != stored.ResourceVersion {
		klog.InfoS("Published the topology", "node", object.Name, "zones", len(object.Zones))
		p.writes.Inc()
	}
	return nil
}
