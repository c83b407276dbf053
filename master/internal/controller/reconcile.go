package controller

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/klog/v2"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/plan"
)

// confirmRetry is the wait before another try at a deadline that could not be confirmed.
const confirmRetry = 2 * time.Second

// errNotYet puts a node back in the queue although nothing has failed.
var errNotYet = errors.New("not yet")

// reconcile plans one node from the caches, and writes the plan if it differs from what the node has.
func (c *Controller) reconcile(ctx context.Context, key string) error {
	node := c.caches.node(key)
	if node == nil {
		c.states.forget(key)
		return nil
	}
	c.metrics.requests.Inc()
	state := c.states.get(key)
	// Read before the inputs, so that they are at least this new.
	revisions := c.caches.revisions()
	result := c.plan(ctx, key, node, state.annotations)
	if behind(revisions, result.Have.Seen, node) {
		return fmt.Errorf("%w: another master has planned this node from newer inputs", errNotYet)
	}
	if len(result.Patches) > 0 && !c.options.NoPublish {
		// With no new input, someone else has changed our keys. Should they insist, do not race them.
		if result.Next.Seen == result.Have.Seen {
			if delay := c.states.rewriteDelay(key); delay > 0 {
				c.queue.AddAfter(key, delay)
				return nil
			}
		}
		var err error
		if node, err = c.write(ctx, node, result.Patches); err != nil {
			return err
		}
		c.announceWrite(node, result.Result, state.reported)
	}
	c.announceState(node, result.Result, c.states.settled(key, node, result.Result, state.reported))
	if !result.Deadline.IsZero() {
		delay := result.Deadline.Sub(c.clock.Now())
		if result.Frozen && delay <= 0 {
			delay = confirmRetry
		}
		c.queue.AddAfter(key, delay)
	}
	return nil
}

// outcome is a plan, and whether its deadlines were kept from passing.
type outcome struct {
	plan.Result
	Frozen bool
}

// plan lets a deadline pass only after a live read has shown that the caches are right about its input.
func (c *Controller) plan(ctx context.Context, key string, node *corev1.Node, earlier map[string]string) outcome {
	in := plan.Input{Node: node, Earlier: earlier, Reports: c.caches.reports.ByIndex(key), Cluster: c.cluster(), Now: c.clock.Now()}
	result := c.options.Settings.Plan(in)
	if len(result.Expired) > 0 {
		in.Frozen = !c.confirmer.confirm(ctx, in, result.Expired)
		in.ReportCRD.Created = c.confirmer.crdCreated(api.NodeFeatures)
		result = c.options.Settings.Plan(in)
	}
	return outcome{result, in.Frozen}
}

func (c *Controller) cluster() plan.Cluster {
	cluster := plan.Cluster{
		ReportCRD: plan.CRD{Missing: c.caches.reports.Missing(), Created: c.confirmer.crdCreated(api.NodeFeatures)},
	}
	if c.caches.namespaces != nil {
		cluster.Selected = c.caches.selected
	}
	return cluster
}

func (c *caches) revisions() ledger.Revisions {
	revisions := ledger.Revisions{Reports: c.reports.Revision()}
	if c.reports.Missing() {
		revisions.Reports = math.MaxUint64
	}
	return revisions
}

// behind reports whether the last write to a node was planned from inputs that these caches lack, as happens
// while two masters overlap. A number above the node's own is not from this cluster's history, and is ignored.
func behind(cached, seen ledger.Revisions, node *corev1.Node) bool {
	limit := kube.Revision(node)
	return cached.Reports < seen.Reports && seen.Reports <= limit || cached.Rules < seen.Rules && seen.Rules <= limit
}

func (c *Controller) write(ctx context.Context, node *corev1.Node, patches []ledger.Patch) (*corev1.Node, error) {
	if valid := c.term.Load(); valid == nil || !(*valid)() {
		return nil, fmt.Errorf("%w: the Lease has not been renewed in time", errNotYet)
	}
	written, err := ledger.Write(ctx, c.client.Core.Nodes(), node, patches)
	if written != node {
		c.caches.nodes.Observe(written)
	}
	switch {
	case err == nil:
		c.refused.Store(nil)
	case lacksRight(err):
		c.refused.Store(&err)
	}
	return written, err
}

// lacksRight tells the authorizer's refusal, which holds for every node, from an admission check's.
func lacksRight(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), `cannot patch resource "nodes`)
}

// failed reports a failure, once for as long as it stays the same.
func (c *Controller) failed(key string, err error) {
	if errors.Is(err, errNotYet) || errors.Is(err, context.Canceled) || apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		klog.V(2).InfoS("Will plan the node again", "node", key, "cause", err)
		return
	}
	c.metrics.failures.Inc()
	if !c.states.failed(key, err) {
		return
	}
	klog.ErrorS(err, "Cannot update the node, and will keep trying", "node", key)
	if node := c.caches.node(key); node != nil {
		c.events.onNode(node, corev1.EventTypeWarning, "UpdateFailed", err.Error())
	}
}
