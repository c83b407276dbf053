// Package publish keeps a worker's NodeFeature equal to its latest report.
package publish

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/daemon"
	"github.com/holdfast-k8s/holdfast/internal/kube"
)

const maxBackoff = 10 * time.Second

var errNoReport = errors.New("no report has been published yet")

// Publisher writes one NodeFeature, and watches it to put it right.
type Publisher struct {
	id     Identity
	client *kube.Client
	owners owners
	// sharing is nil if it is off.
	sharing *sharing
	mirror  *kube.Mirror[*nfd.NodeFeature, nfd.NodeFeature]

	writes, failures prometheus.Counter

	report atomic.Pointer[Report]
	wake   daemon.Signal
	// state is the outcome of the last attempt.
	state atomic.Pointer[error]

	// resolved are the owners as last looked up, if haveOwners.
	resolved   []metav1.OwnerReference
	haveOwners bool
	published  *Report
	undos      *rate.Limiter
}

// Options say how a report is stored.
type Options struct {
	Ownership     api.Ownership
	ShareFeatures bool
}

// New returns a publisher. Run starts it.
func New(client *kube.Client, id Identity, options Options, registry prometheus.Registerer) *Publisher {
	p := &Publisher{
		id: id, client: client, owners: owners{client.Metadata, options.Ownership, id},
		wake: daemon.NewSignal(), undos: kube.UndoLimiter(),
		writes: promauto.With(registry).NewCounter(prometheus.CounterOpts{
			Name: "holdfast_worker_report_writes_total", Help: "Times that the NodeFeature was written.",
		}),
		failures: promauto.With(registry).NewCounter(prometheus.CounterOpts{
			Name: "holdfast_worker_report_write_failures_total", Help: "Attempts to write the NodeFeature that failed.",
		}),
	}
	p.state.Store(&errNoReport)
	if options.ShareFeatures {
		p.sharing = &sharing{client: client, namespace: id.Namespace, wake: p.wake.Raise}
	}
	p.mirror = kube.NewMirror(p.reports(), kube.MirrorOptions[*nfd.NodeFeature, nfd.NodeFeature]{
		Resource: api.NodeFeatures, FieldSelector: kube.Named(id.Node), MaxBackoff: maxBackoff,
		Convert: withClearedFields,
		Changed: func(_, _ *nfd.NodeFeature) { p.wake.Raise() },
		Listed:  p.wake.Raise,
	})
	return p
}

func (p *Publisher) reports() *api.NodeFeatureClient { return p.client.NodeFeatures(p.id.Namespace) }

// Start begins to watch, and returns the report that an earlier worker published in this boot, or nil.
// It waits for the API server, because publishing without that report would lose its last good values.
func (p *Publisher) Start(ctx context.Context) (earlier *Report, synced bool) {
	go p.mirror.Run(ctx)
	select {
	case <-p.mirror.Synced():
		return p.earlier(ctx, p.mirror.Get(p.id.Namespace, p.id.Node)), true
	case <-ctx.Done():
		return nil, false
	}
}

func (p *Publisher) earlier(ctx context.Context, object *nfd.NodeFeature) *Report {
	if !p.id.sameBoot(object) {
		return nil
	}
	provenance, err := api.DecodeProvenance(object.Annotations[api.ProvenanceAnnotation], &object.Spec)
	if err != nil {
		return nil
	}
	report := &Report{*object.Spec.DeepCopy(), provenance}
	makeWhole(ctx, p.client, object, &report.Spec)
	return report
}

// Publish hands over the latest report. Run writes it if it differs.
func (p *Publisher) Publish(report Report) {
	if old := p.report.Load(); old == nil || !reflect.DeepEqual(*old, report) {
		p.report.Store(&report)
		p.wake.Raise()
	}
}

// Ready returns nil while the object is known to hold the latest report, and otherwise why not.
func (p *Publisher) Ready() error { return errors.Join(p.mirror.Current(), *p.state.Load()) }

// Run keeps the object right until ctx ends. No error stops it.
func (p *Publisher) Run(ctx context.Context) {
	backoff := kube.Backoff(maxBackoff)
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.wake:
		case <-retry:
		}
		report := p.report.Load()
		if report == nil {
			continue
		}
		err := p.sync(ctx, p.mirror.Get(p.id.Namespace, p.id.Node), report)
		if err == nil {
			backoff, retry = kube.Backoff(maxBackoff), nil
		} else {
			retry = time.After(backoff.Step())
		}
		if ctx.Err() == nil && !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
			p.note(err)
		}
	}
}

// note records an outcome, and logs a failure once for as long as it stays the same.
func (p *Publisher) note(err error) {
	last := *p.state.Swap(&err)
	if err == nil {
		return
	}
	p.failures.Inc()
	if last == nil || last.Error() != err.Error() {
		klog.ErrorS(err, "Cannot publish the report, and will keep trying")
	}
}

// Once publishes one report without a watch. Detect is given the earlier report of this boot, or nil.
func (p *Publisher) Once(ctx context.Context, detect func(earlier *Report) Report) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	readCtx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	existing, err := p.reports().Get(readCtx, p.id.Node, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		existing = nil
	case err != nil:
		return fmt.Errorf("reading the NodeFeature: %w", err)
	default:
		existing = withClearedFields(existing)
	}
	report := detect(p.earlier(readCtx, existing))
	return p.sync(ctx, existing, &report)
}

// sync writes the object if it differs from existing, which is nil if there is none.
func (p *Publisher) sync(ctx context.Context, existing *nfd.NodeFeature, report *Report) error {
	if p.sharing != nil {
		p.sharing.follow(ctx, report)
	}
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	// Kubernetes deletes the object, or strips a reference, when an owner dies. Look before putting either back.
	if !p.haveOwners || existing == nil || !equality.Semantic.DeepEqual(existing.OwnerReferences, p.resolved) {
		resolved, err := p.owners.resolve(ctx)
		if p.resolved, p.haveOwners = resolved, err == nil; err != nil {
			return err
		}
	}
	object := p.id.object(existing, report, p.resolved)
	if p.sharing != nil {
		p.sharing.apply(object, existing)
	}
	if existing != nil && existing.ManagedFields == nil && sameContent(existing, object) {
		p.published = report
		return nil
	}
	if report == p.published {
		if err := p.undos.Wait(ctx); err != nil {
			return err
		}
	}
	if err := p.write(ctx, object, existing == nil); err != nil {
		return fmt.Errorf("writing the NodeFeature: %w", err)
	}
	p.published = report
	return nil
}

func (p *Publisher) write(ctx context.Context, object *nfd.NodeFeature, create bool) (err error) {
	clearing := object.ManagedFields != nil
	if create {
		object, err = p.reports().Create(ctx, object, metav1.CreateOptions{})
	} else {
		object, err = p.reports().Update(ctx, object, metav1.UpdateOptions{})
	}
	if err != nil {
		return err
	}
	klog.InfoS("Published the report", "object", klog.KObj(object), "labels", len(object.Spec.Labels), "created", create,
		"shared", object.Labels[api.SharedLabel] != "")
	p.writes.Inc()
	// Only an update can clear managed fields.
	if stored := p.mirror.Observe(object); stored.ManagedFields != nil && !clearing {
		return p.write(ctx, stored, false)
	}
	return nil
}
