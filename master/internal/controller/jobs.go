package controller

import (
	"context"
	"time"

	"github.com/holdfast-k8s/holdfast/internal/daemon"
	"github.com/holdfast-k8s/holdfast/internal/kube"
)

// The least time between two rounds of each job, in which changes gather.
const (
	renumberEvery = 20 * time.Millisecond
	relistEvery   = time.Second
	reviewEvery   = 100 * time.Millisecond
)

// onSignal does a job each time the signal is raised, but no more often than every period.
func onSignal(ctx context.Context, signal daemon.Signal, period time.Duration, job func(context.Context)) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-signal:
			job(ctx)
			kube.Sleep(ctx, period)
		}
	}
}
