package controller

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/plan"
)

// readLifetime lets the thousands of nodes that share a deadline share its reads.
const readLifetime = time.Second

type objectRef struct {
	resource        schema.GroupVersionResource
	namespace, name string
}

type liveRead struct {
	// object is nil if there is none.
	object *metav1.PartialObjectMetadata
	err    error
	at     time.Time
	// cached is how far the caches had come. A read from before their last change says nothing about that change.
	cached ledger.Revisions
}

// confirmer checks, before a deadline passes, that the caches are right: the input is still gone,
// and not because its CRD is going.
type confirmer struct {
	client    *kube.Client
	caches    *caches
	namespace string
	clock     clock.PassiveClock

	mu    sync.Mutex
	reads map[objectRef]liveRead
	// complained is when a failure was last logged.
	complained time.Time
}

func newConfirmer(client *kube.Client, caches *caches, namespace string, clock clock.PassiveClock) *confirmer {
	return &confirmer{
		client: client, caches: caches, namespace: namespace, clock: clock,
		reads: map[objectRef]liveRead{},
	}
}

// confirm reports whether the inputs of a plan are the truth about the expired ones.
func (c *confirmer) confirm(ctx context.Context, in plan.Input, expired []ledger.Origin) bool {
	err := c.caches.current()
	for _, origin := range expired {
		if err == nil {
			err = c.confirmInput(ctx, in, origin)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil && c.clock.Since(c.complained) > time.Minute {
		c.complained = c.clock.Now()
		klog.InfoS("A grace period is over, but nothing is removed until this is resolved", "node", in.Node.Name, "cause", err)
	}
	return err == nil
}

func (c *confirmer) confirmInput(ctx context.Context, in plan.Input, origin ledger.Origin) error {
	ref, planned := c.objectOf(in, origin)
	live, err := c.read(ctx, ref)
	if err != nil {
		return err
	}
	var actual uint64
	if live != nil && (ref.resource.Resource != api.NodeFeatures || live.Labels[nfd.NodeFeatureObjNodeNameLabel] == nodeKey(in.Node)) {
		actual = kube.Revision(live)
	}
	if actual != planned {
		return fmt.Errorf("the cache is behind on %s", origin)
	}
	if origin == ledger.Unexplained {
		// Nothing says whether such a key came from a report or a rule.
		if err := c.confirmCRD(ctx, in, api.NodeFeatureRules); err != nil {
			return err
		}
	}
	return c.confirmCRD(ctx, in, ref.resource.Resource)
}

// objectOf returns the object that an input lives in, and the revision of it that a plan had, or 0 for none.
func (c *confirmer) objectOf(in plan.Input, origin ledger.Origin) (ref objectRef, revision uint64) {
	ref = objectRef{kube.NFDResource(api.NodeFeatures), c.namespace, in.Node.Name}
	switch origin.Kind() {
	case ledger.FromRule:
		return objectRef{resource: kube.NFDResource(api.NodeFeatureRules), name: origin.Path()}, 0
	case ledger.FromGroup:
		return objectRef{kube.NFDResource(api.NodeFeatureGroups), c.namespace, origin.Path()}, 0
	case ledger.FromObject:
		ref.namespace, ref.name = origin.Parts()
	}
	for _, report := range in.Reports {
		if report.Namespace == ref.namespace && report.Name == ref.name {
			revision = report.Revision
		}
	}
	return ref, revision
}

func (c *confirmer) confirmCRD(ctx context.Context, in plan.Input, resource string) error {
	live, err := c.read(ctx, objectRef{resource: kube.CRDs, name: kube.CRDName(resource)})
	if err != nil {
		return err
	}
	planned := map[string]plan.CRD{api.NodeFeatures: in.ReportCRD, api.NodeFeatureRules: in.RuleCRD, api.NodeFeatureGroups: in.GroupCRD}
	if actual := plan.StateOfCRD(live); actual.Missing || actual != planned[resource] {
		return errors.New("the CRD " + kube.CRDName(resource) + " is going, or has just come back")
	}
	return nil
}

func (c *confirmer) read(ctx context.Context, ref objectRef) (*metav1.PartialObjectMetadata, error) {
	read := liveRead{at: c.clock.Now(), cached: c.caches.revisions()}
	c.mu.Lock()
	maps.DeleteFunc(c.reads, func(_ objectRef, old liveRead) bool { return read.at.Sub(old.at) > readLifetime })
	recent, found := c.reads[ref]
	c.mu.Unlock()
	if found && recent.cached == read.cached {
		return recent.object, recent.err
	}
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	read.object, read.err = c.client.Metadata.Resource(ref.resource).Namespace(ref.namespace).Get(ctx, ref.name, metav1.GetOptions{})
	if apierrors.IsNotFound(read.err) {
		read.object, read.err = nil, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reads[ref] = read
	return read.object, read.err
}
