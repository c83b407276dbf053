// Package leader elects one of several masters to write.
package leader

import (
	"context"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"

	"github.com/holdfast-k8s/holdfast/api"
)

const releaseTimeout = 2 * time.Second

// Options names the candidate and times the Lease.
type Options struct {
	Namespace, Identity                       string
	LeaseDuration, RenewDeadline, RetryPeriod time.Duration
}

// Candidate is told when its term begins and ends.
type Candidate interface {
	// Lead begins a term. Before each write the candidate must ask valid whether it still lasts.
	Lead(valid func() bool)
	StandBy()
}

// Election is one candidate's part in the election.
type Election struct {
	elector *leaderelection.LeaderElector
	lock    *lock
}

// New checks the timing and returns an election that is ready to run.
func New(leases coordinationv1.LeasesGetter, options Options, candidate Candidate) (*Election, error) {
	lease := &lock{term: options.RenewDeadline, Interface: &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: options.Namespace, Name: api.LeaseName},
		Client:     leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: options.Identity},
	}}
	var oneTerm sync.Mutex
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: lease, LeaseDuration: options.LeaseDuration, RenewDeadline: options.RenewDeadline, RetryPeriod: options.RetryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(term context.Context) {
				oneTerm.Lock()
				defer oneTerm.Unlock()
				candidate.Lead(lease.valid)
				<-term.Done()
				candidate.StandBy()
			},
			OnStoppedLeading: func() {},
		},
	})
	return &Election{elector, lease}, err
}

// Run stands for election until ctx ends, and then hands the Lease on. A leader that loses the Lease
// stands again instead of exiting, since its caches are still warm.
func (e *Election) Run(ctx context.Context) {
	for ctx.Err() == nil {
		e.elector.Run(ctx)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	record, _, err := e.lock.Get(ctx)
	if err == nil && record.HolderIdentity == e.lock.Identity() {
		record.HolderIdentity, record.LeaseDurationSeconds = "", 1
		err = e.lock.Interface.Update(ctx, *record)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		klog.ErrorS(err, "Cannot hand the Lease on; the next master waits for it to expire")
	}
}

// Ready returns an error if the candidate lacks the rights to take part.
func (e *Election) Ready() error {
	e.lock.mu.Lock()
	defer e.lock.mu.Unlock()
	if e.lock.refused != nil {
		return fmt.Errorf("leader election: %w", e.lock.refused)
	}
	return nil
}

// lock notes when the Lease was last renewed. The elector itself learns of a lost Lease only at its next
// attempt, which is too late for a process that was paused and replaced.
type lock struct {
	resourcelock.Interface
	term time.Duration

	mu      sync.Mutex
	renewed time.Time
	refused error
}

func (l *lock) valid() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Since(l.renewed) < l.term
}

func (l *lock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	ctx, cancel := context.WithTimeout(ctx, l.term)
	defer cancel()
	record, raw, err := l.Interface.Get(ctx)
	l.mu.Lock()
	defer l.mu.Unlock()
	if apierrors.IsForbidden(err) {
		l.refused = err
	} else if err == nil && record.HolderIdentity != "" && record.HolderIdentity != l.Identity() {
		l.refused, l.renewed = nil, time.Time{}
	}
	return record, raw, err
}

func (l *lock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.renew(ctx, record, l.Interface.Create)
}

func (l *lock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.renew(ctx, record, l.Interface.Update)
}

func (l *lock) renew(ctx context.Context, record resourcelock.LeaderElectionRecord,
	write func(context.Context, resourcelock.LeaderElectionRecord) error,
) error {
	ctx, cancel := context.WithTimeout(ctx, l.term)
	defer cancel()
	began := time.Now()
	err := write(ctx, record)
	l.mu.Lock()
	defer l.mu.Unlock()
	if apierrors.IsForbidden(err) {
		l.refused = err
	} else if err == nil {
		l.refused, l.renewed = nil, began
	}
	return err
}
