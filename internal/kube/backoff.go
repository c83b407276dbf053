package kube

import (
	"context"
	"math"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/wait"
)

// RequestTimeout bounds one request, so that a server that never answers cannot stall a loop.
const RequestTimeout = 30 * time.Second

// Backoff returns delays that double up to limit, each stretched at random by up to as much again,
// so that thousands of nodes do not return at the same moment.
func Backoff(limit time.Duration) wait.Backoff {
	return wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 1, Steps: math.MaxInt32, Cap: limit}
}

// UndoLimiter paces the undoing of someone else's changes to an object, for when that is another writer doing the same.
func UndoLimiter() *rate.Limiter { return rate.NewLimiter(rate.Every(2*time.Second), 10) }

// Sleep waits for the delay and reports whether ctx is still live.
func Sleep(ctx context.Context, delay time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(delay):
		return true
	}
}
