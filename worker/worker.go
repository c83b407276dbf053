// Package worker detects a node's features and publishes them as a NodeFeature.
package worker

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/daemon"
	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/internal/version"
	"github.com/holdfast-k8s/holdfast/worker/internal/publish"
)

// Environment is where a worker runs.
type Environment struct {
	// Cluster may be nil if the config says not to publish.
	Cluster   *rest.Config
	Namespace string
	NodeName  string
	// PodName and PodUID are empty outside a pod.
	PodName, PodUID string
	// HostRoot is where the host's files are. If it is empty, NFD's /host-* mounts are looked for, and then /.
	HostRoot string
	// Address is where probes and metrics are served. Empty serves none.
	Address string
}

// Run runs a worker until ctx ends. It returns an error only if it cannot start.
func Run(ctx context.Context, cfg Config, env Environment) error {
	w, err := newWorker(cfg, env)
	if err != nil {
		return err
	}
	ready := w.passes.ready
	if w.publisher != nil {
		ready = w.publisher.Ready
	}
	stop, err := daemon.Serve(env.Address, w.passes.registry, ready)
	if err != nil {
		return err
	}
	defer stop()

	if w.publisher == nil {
		w.passes.repeat(ctx, cfg.Core.interval(), func(publish.Report) {})
		return nil
	}
	earlier, synced := w.publisher.Start(ctx)
	if !synced {
		return nil
	}
	w.passes.seed(earlier)
	go w.passes.repeat(ctx, cfg.Core.interval(), w.publisher.Publish)
	w.publisher.Run(ctx)
	return nil
}

// RunOnce makes one pass and publishes it.
func RunOnce(ctx context.Context, cfg Config, env Environment) error {
	w, err := newWorker(cfg, env)
	if err != nil {
		return err
	}
	if w.publisher == nil {
		w.passes.whole(ctx)
		return nil
	}
	return w.publisher.Once(ctx, func(earlier *publish.Report) publish.Report {
		w.passes.seed(earlier)
		return w.passes.report(w.passes.whole(ctx))
	})
}

type worker struct {
	passes *passes
	// publisher is nil if the config says not to publish.
	publisher *publish.Publisher
}

func newWorker(cfg Config, env Environment) (*worker, error) {
	detector, err := newDetector(cfg, env.HostRoot, env.NodeName)
	if err != nil {
		return nil, err
	}
	w := &worker{passes: newPasses(detector, env.NodeName)}
	policy := cfg.Core.Ownership()
	klog.InfoS("Worker starting", "version", version.Get(), "node", env.NodeName, "namespace", env.Namespace, "ownership", policy)
	if cfg.Core.NoPublish {
		return w, nil
	}
	if err := kube.CheckNodeName(env.NodeName); err != nil {
		return nil, err
	}
	if (policy.Pod || policy.DaemonSet) && env.PodName == "" {
		klog.InfoS("POD_NAME is not set, so no pod or DaemonSet will own the report", "ownership", policy)
	}
	client, err := kube.NewClient(env.Cluster, "worker")
	if err != nil {
		return nil, err
	}
	id := publish.Identity{
		Namespace: env.Namespace, Node: env.NodeName, PodName: env.PodName, PodUID: types.UID(env.PodUID), Version: version.Get(),
	}
	id.BootID, id.BootTime = detector.Boot()
	w.publisher = publish.New(client, id, publish.Options{Ownership: policy, ShareFeatures: cfg.Core.ShareFeatures}, w.passes.registry)
	return w, nil
}

// Ownership returns the policy in force.
func (c CoreConfig) Ownership() api.Ownership {
	if c.NoOwnerRefs {
		return api.Ownership{}
	}
	return c.OwnerRefs
}

// interval is zero if there is no periodic pass.
func (c CoreConfig) interval() time.Duration {
	if c.SleepInterval.Duration <= 0 {
		return 0
	}
	return max(c.SleepInterval.Duration, time.Second)
}
