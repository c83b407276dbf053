package controller

import (
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/utils/clock"
)

const (
	shortestGap = 2 * time.Millisecond
	longestGap  = 250 * time.Millisecond
)

// throttle spaces out all writes while the API server pushes back. The backoff of each node would not do:
// thousands of nodes, each tried seldom, are still a flood.
type throttle struct {
	clock clock.PassiveClock

	mu   sync.Mutex
	gap  time.Duration
	next time.Time
}

// reserve returns how long the next write has to wait.
func (t *throttle) reserve() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.gap == 0 {
		return 0
	}
	now := t.clock.Now()
	wait := max(t.next.Sub(now), 0)
	t.next = now.Add(wait + t.gap)
	return wait
}

// note takes in the outcome of a write.
func (t *throttle) note(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if seconds, asked := apierrors.SuggestsClientDelay(err); asked && isPushback(err) {
		if resume := t.clock.Now().Add(min(time.Duration(seconds)*time.Second, lastRetry)); resume.After(t.next) {
			t.next = resume
		}
	}
	if isPushback(err) {
		t.gap = min(max(2*t.gap, shortestGap), longestGap)
	} else if t.gap = t.gap * 3 / 4; t.gap < shortestGap {
		t.gap = 0
	}
}

// isPushback leaves out errors that may concern one node only, such as a webhook's.
func isPushback(err error) bool {
	return err != nil && (apierrors.IsTooManyRequests(err) || apierrors.IsServiceUnavailable(err) || apierrors.IsTimeout(err) ||
		apierrors.IsServerTimeout(err) || errors.Is(err, context.DeadlineExceeded) || utilnet.IsConnectionRefused(err))
}
