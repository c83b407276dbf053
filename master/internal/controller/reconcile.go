package controller

import (
	"context"
	"errors"
	"fmt"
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
		c.board.Remove(key)
		c.boardChanged()
		return nil
	}
	c.metrics.requests.Inc()
	state := c.states.get(key)
	// Read before the inputs, so that they are at least this new.
	revisions := c.caches.revisions()
	reports, err := c.caches.wholeReports(ctx, key)
	if err != nil {
		return err
	}
	result := c.plan(ctx, plan.Input{
		Node: node, Earlier: state.annotations, Reports: reports,
		Cluster: c.cluster(), Numbers: c.board.Offer(key), Now: c.clock.Now(),
	})
	if behind(revisions, result.Have.Seen, node) {
		return fmt.Errorf("%w: another master has planned this node from newer inputs", errNotYet)
	}
	c.reportFailures(node, result.Failures)
	c.states.planned(key, result)

	asPlanned := len(result.Patches) == 0
	defer func() {
		if c.board.Update(key, node.Name, result.Standings, asPlanned) {
			c.boardChanged()
		}
	}()
	if !asPlanned && !c.options.NoPublish {
		if delay := c.pace(key, result); delay > 0 {
			c.queue.AddAfter(key, delay)
			return nil
		}
		written, err := c.write(ctx, node, result.Patches)
		if err != nil {
			return err
		}
		node, asPlanned = written, true
		c.announceWrite(node, result, state.reported)
	}
	c.announceState(node, result, c.states.settled(key, node, result, state.reported))
	if !result.Deadline.IsZero() {
		c.queue.AddAfter(key, result.Deadline.Sub(c.clock.Now()))
	}
	return nil
}

// pace returns how long a write has to wait. With no new input, someone else has changed our keys;
// should they insist, a race helps nobody.
func (c *Controller) pace(key string, result plan.Result) time.Duration {
	if result.Next.Seen != result.Have.Seen {
		return 0
	}
	return c.states.rewriteDelay(key)
}

// plan lets a deadline pass only after a live read has shown that the caches are right about its input.
func (c *Controller) plan(ctx context.Context, in plan.Input) plan.Result {
	result := c.options.Settings.Plan(in)
	if len(result.Expired) == 0 || c.confirmer.confirm(ctx, in, result.Expired) {
		return result
	}
	in.Frozen = true
	result = c.options.Settings.Plan(in)
	result.Deadline = c.clock.Now().Add(confirmRetry)
	return result
}

func (c *Controller) cluster() plan.Cluster {
	cluster := plan.Cluster{
		RuleSets: c.caches.sortedRuleSets(), Groups: c.caches.sortedGroups(), GroupsOn: c.options.Groups,
		ReportCRD: c.caches.crd(api.NodeFeatures), RuleCRD: c.caches.crd(api.NodeFeatureRules), GroupCRD: c.caches.crd(api.NodeFeatureGroups),
		Measure: c.metrics.measureRules,
	}
	if c.caches.namespaces != nil {
		cluster.Selected = c.caches.selected
	}
	return cluster
}

// behind reports whether the last write to a node was planned from inputs that these caches lack, as happens
// while two masters overlap. A number above the node's own is not from this cluster's history, and is ignored.
func behind(cached, seen ledger.Revisions, node *corev1.Node) bool {
	lacks := func(cached, seen uint64) bool { return cached < seen && seen <= kube.Revision(node) }
	return lacks(cached.Reports, seen.Reports) || lacks(cached.Rules, seen.Rules) || lacks(cached.Groups, seen.Groups)
}

func (c *Controller) mayWrite() error {
	if valid := c.term.Load(); valid == nil || !(*valid)() {
		return fmt.Errorf("%w: the Lease has not been renewed in time", errNotYet)
	}
	return nil
}

func (c *Controller) write(ctx context.Context, node *corev1.Node, patches []ledger.Patch) (*corev1.Node, error) {
	if wait := c.throttle.reserve(); wait > 0 && !kube.Sleep(ctx, wait) {
		return nil, ctx.Err()
	}
	if err := c.mayWrite(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	written, err := ledger.Write(ctx, c.client.NodesOnce(), node, patches)
	c.throttle.note(err)
	if written != node {
		written = c.caches.nodes.Observe(written)
	}
	return written, err
}

// isPassing is true of errors that are part of normal work.
func isPassing(err error) bool {
	return errors.Is(err, errNotYet) || errors.Is(err, context.Canceled) || apierrors.IsConflict(err) || apierrors.IsNotFound(err)
}

// lacksRight tells the authorizer's refusal, which holds for every node, from an admission check's.
func lacksRight(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), `cannot patch resource "nodes`)
}

// failed reports a failure, once for as long as it stays the same.
func (c *Controller) failed(key string, err error) {
	if isPassing(err) {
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
