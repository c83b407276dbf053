package kube

import (
	"context"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// RequestTimeout bounds one request, so that a server that never answers cannot stall a loop.
const RequestTimeout = 30 * time.Second

// Backoff returns delays that double up to limit, each stretched at random by up to as much again,
// so that thousands of nodes do not return at the same moment.
func Backoff(limit time.Duration) wait.Backoff {
	return wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 1, Steps: math.MaxInt32, Cap: limit}
}

// Sleep waits for the delay and reports whether ctx is still live.
func Sleep(ctx context.Context, delay time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(delay):
		return true
	}
}
