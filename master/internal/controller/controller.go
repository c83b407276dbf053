// Package controller feeds the planner from caches, and writes its plans to Nodes.
package controller

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/holdfast-k8s/holdfast/internal/daemon"
	"github.com/holdfast-k8s/holdfast/internal/groups"
	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/internal/plan"
)

// Options configures a Controller.
type Options struct {
	Settings *plan.Settings
	// Namespaces, if not nil, selects the namespaces whose reports count.
	Namespaces   labels.Selector
	Workers      int
	PageSize     int64
	ResyncPeriod time.Duration
	NoPublish    bool
	Groups       bool
}

// Controller keeps every Node as the planner says. It keeps its caches current whether it leads or not.
type Controller struct {
	options   Options
	client    *kube.Client
	clock     clock.Clock
	caches    *caches
	queue     queue
	throttle  throttle
	confirmer *confirmer
	states    *nodeStates
	metrics   *metrics
	events    *events
	review    review

	board    groups.Board
	tracking sync.Mutex
	// Each of these wakes a job of its own.
	renumbering, relisting, reviewing, sharing daemon.Signal

	// term is nil on a standby.
	term atomic.Pointer[func() bool]
}

// New returns a controller that stands by.
func New(client *kube.Client, options Options, registry prometheus.Registerer, clock clock.Clock) *Controller {
	c := &Controller{
		options: options, client: client, clock: clock, states: newNodeStates(clock), review: review{said: map[string]map[any]bool{}},
		renumbering: daemon.NewSignal(), relisting: daemon.NewSignal(), reviewing: daemon.NewSignal(), sharing: daemon.NewSignal(),
		queue: newQueue(), throttle: throttle{clock: clock},
	}
	c.caches = newCaches(client, options, c)
	c.confirmer = newConfirmer(client, c.caches, options.Settings.Namespace, clock)
	c.metrics = newMetrics(registry, c)
	c.events = newEvents(client, c.metrics.eventsDropped)
	return c
}

// Sync starts the caches, and waits until all are complete. It returns false if ctx ends first.
func (c *Controller) Sync(ctx context.Context) bool {
	for _, mirror := range c.caches.all {
		go mirror.Run(ctx)
	}
	go c.caches.sets.run(ctx)
	for _, mirror := range c.caches.all {
		select {
		case <-mirror.Synced():
		case <-ctx.Done():
			return false
		}
	}
	c.caches.sets.wait(ctx)
	klog.InfoS("Caches are complete", "nodes", len(c.caches.nodes.List()), "reports", len(c.caches.reports.List()))
	return true
}

// Ready returns nil if the controller could do its work now, and otherwise why not.
func (c *Controller) Ready() error {
	return errors.Join(c.caches.current(), c.caches.setsReady(), c.states.refusal())
}

// Lead lets the controller write for as long as valid says so. The caches must be complete.
func (c *Controller) Lead(valid func() bool) {
	klog.InfoS("Leading")
	c.term.Store(&valid)
	c.shareFeatures()
	c.rulesChanged()
}

// StandBy stops the controller from writing.
func (c *Controller) StandBy() {
	c.term.Store(nil)
	c.states.clear()
	c.trackGroups()
	klog.InfoS("Standing by")
}

// Run works through the queue until ctx ends, and returns after the last write.
func (c *Controller) Run(ctx context.Context) {
	defer c.events.start()()
	var workers sync.WaitGroup
	for range c.options.Workers {
		workers.Go(func() {
			for c.processNext(ctx) {
			}
		})
	}
	workers.Go(func() { onSignal(ctx, c.renumbering, renumberEvery, c.renumber) })
	workers.Go(func() { onSignal(ctx, c.relisting, relistEvery, c.relist) })
	workers.Go(func() { onSignal(ctx, c.reviewing, reviewEvery, c.reviewRules) })
	workers.Go(func() { onSignal(ctx, c.sharing, shareEvery, c.share) })
	if period := c.options.ResyncPeriod; period > 0 {
		workers.Go(func() { wait.Until(c.everyNodeChanged, period, ctx.Done()) })
	}
	<-ctx.Done()
	c.queue.ShutDown()
	workers.Wait()
}

func (c *Controller) processNext(ctx context.Context) bool {
	key, shutDown := c.queue.Get()
	if shutDown || ctx.Err() != nil {
		return false
	}
	defer c.queue.Done(key)
	if c.term.Load() == nil {
		return true
	}
	if err := c.reconcile(ctx, key); err != nil {
		c.failed(key, err)
		// A conflict is usual for a node that is still joining, and must not send it to the back.
		if apierrors.IsConflict(err) {
			c.queue.order.hurry(key)
		}
		c.queue.AddRateLimited(key)
		return true
	}
	c.queue.Forget(key)
	return true
}

// planLater is for a change that concerns many nodes.
func (c *Controller) planLater(key string) {
	if c.term.Load() != nil {
		c.queue.Add(key)
	}
}

func (c *Controller) nodeChanged(key string) {
	if c.term.Load() != nil {
		c.queue.addUrgent(key)
	}
}

func (c *Controller) reportChanged(key string) {
	if c.term.Load() != nil && c.caches.node(key) != nil {
		c.states.reportArrived(key)
		c.queue.addUrgent(key)
	}
}

func (c *Controller) everyNodeChanged() {
	for _, key := range c.caches.nodeKeys() {
		c.planLater(key)
	}
}

func (c *Controller) rulesChanged() {
	c.trackGroups()
	c.reviewing.Raise()
	c.everyNodeChanged()
}

func (c *Controller) ruleSetDeleted(name string) { c.metrics.ruleDuration.DeleteLabelValues(name) }
