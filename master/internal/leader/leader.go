// Package leader elects one of several masters to write.
//
// It speaks the protocol of client-go's leaderelection, so a master of NFD can take part. That package would link
// the whole clientset into every worker, and learns of a lost Lease too late for a process that was paused.
package leader

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"github.com/holdfast-k8s/holdfast/internal/kube"
)

const (
	releaseTimeout = 2 * time.Second
	// retryJitter keeps standbys from trying in step.
	retryJitter = 0.2
)

// Options names the candidate and times the Lease.
type Options struct {
	Identity                                  string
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
	options   Options
	candidate Candidate
	lease     lease

	mu sync.Mutex
	// renewed is when the last write of the Lease that succeeded was sent.
	renewed time.Time
	refused error
}

// New checks the timing and returns an election that is ready to run.
func New(leases *kube.LeaseClient, options Options, candidate Candidate) (*Election, error) {
	switch {
	case options.RetryPeriod <= 0:
		return nil, errors.New("retryPeriod must be more than 0")
	case options.RenewDeadline.Seconds() <= (1+retryJitter)*options.RetryPeriod.Seconds():
		return nil, fmt.Errorf("renewDeadline must be more than %v times retryPeriod", 1+retryJitter)
	case options.LeaseDuration <= options.RenewDeadline:
		return nil, errors.New("leaseDuration must be more than renewDeadline")
	}
	return &Election{options: options, candidate: candidate, lease: lease{client: leases, Options: options}}, nil
}

// Run stands for election until ctx ends, and then hands the Lease on. A leader that loses the Lease
// stands again instead of exiting, since its caches are still warm.
func (e *Election) Run(ctx context.Context) {
	leading := false
	wait.JitterUntilWithContext(ctx, func(ctx context.Context) {
		e.try(ctx)
		switch valid := e.valid(); {
		case valid && !leading:
			leading = true
			e.candidate.Lead(e.valid)
		case !valid && leading:
			leading = false
			e.candidate.StandBy()
		}
	}, e.options.RetryPeriod, retryJitter, false)

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	if err := e.lease.release(ctx); err != nil && !apierrors.IsNotFound(err) {
		klog.ErrorS(err, "Cannot hand the Lease on; the next master waits for it to expire")
	}
}

func (e *Election) try(ctx context.Context) {
	// A request that hangs leaves time for another within the deadline.
	bounded, cancel := context.WithTimeout(ctx, e.options.RenewDeadline*2/3)
	defer cancel()
	began := time.Now()
	held, err := e.lease.claim(bounded)
	if err != nil && ctx.Err() == nil && !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
		klog.ErrorS(err, "Cannot claim the Lease")
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case apierrors.IsForbidden(err):
		e.refused = err
	case err != nil:
	case held:
		e.refused, e.renewed = nil, began
	default:
		e.refused, e.renewed = nil, time.Time{}
	}
}

func (e *Election) valid() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return time.Since(e.renewed) < e.options.RenewDeadline
}

// Ready returns an error if the candidate lacks the rights to take part.
func (e *Election) Ready() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.refused != nil {
		return fmt.Errorf("leader election: %w", e.refused)
	}
	return nil
}
