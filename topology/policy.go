package topology

import (
	"context"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/holdfast-k8s/holdfast/internal/daemon"
	"github.com/holdfast-k8s/holdfast/topology/internal/kubelet"
)

// policyCache has the kubelet's last known policy, so that a slow kubelet does not hold up a scan.
type policyCache struct {
	source kubelet.ConfigSource
	errors prometheus.Counter
	known  atomic.Pointer[kubelet.Policy]
	used   daemon.Signal
}

// get waits for the kubelet only if no policy is known yet.
func (c *policyCache) get(ctx context.Context) (kubelet.Policy, error) {
	if known := c.known.Load(); known != nil {
		c.used.Raise()
		return *known, nil
	}
	policy, err := c.source.Policy(ctx)
	if err == nil {
		c.known.Store(&policy)
	}
	return policy, err
}

// refresh reads the policy again after each use, until ctx ends.
func (c *policyCache) refresh(ctx context.Context, changed func()) {
	state := fault{begins: "Using the kubelet's last known config", ends: "The kubelet's config can be read again"}
	retries := newRetries()
	for {
		select {
		case <-ctx.Done():
		case <-c.used:
		case <-retries.after(state.err()):
		}
		policy, err := c.source.Policy(ctx)
		if ctx.Err() != nil {
			return
		}
		if state.set(err); err != nil {
			c.errors.Inc()
		} else if *c.known.Swap(&policy) != policy {
			changed()
		}
	}
}
