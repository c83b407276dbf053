// Package topology publishes a node's NUMA zones, and what is free in each, as a NodeResourceTopology.
package topology

import (
	"context"

	nrt "github.com/k8stopologyawareschedwg/noderesourcetopology-api/pkg/apis/topology/v1alpha2"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/holdfast-k8s/holdfast/internal/daemon"
	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/internal/version"
	"github.com/holdfast-k8s/holdfast/topology/internal/publish"
)

// Environment is where an updater runs.
type Environment struct {
	// Cluster may be nil if the config says not to publish.
	Cluster *rest.Config
	// Namespace becomes the owner of the object.
	Namespace             string
	NodeName, NodeAddress string
	// PodName is empty outside a pod.
	PodName string
	// HostRoot is where the host's files are. If it is empty, NFD's /host-* mounts are looked for, and then /.
	HostRoot string
	// Address is where probes and metrics are served. Empty serves none.
	Address string
}

// Run runs an updater until ctx ends. It returns an error only if it cannot start.
func Run(ctx context.Context, cfg Config, env Environment) error {
	registry := daemon.NewRegistry("nfd_topology_updater_")
	u, err := newUpdater(cfg, env, registry)
	if err != nil {
		return err
	}
	stop, err := daemon.Serve(env.Address, registry, u.ready)
	if err != nil {
		return err
	}
	defer stop()
	klog.InfoS("Topology updater starting", "version", version.Get(), "node", env.NodeName, "interval", cfg.SleepInterval)
	u.run(ctx, cfg.SleepInterval)
	return nil
}

// RunOnce makes one scan and publishes it.
func RunOnce(ctx context.Context, cfg Config, env Environment) (*nrt.NodeResourceTopology, error) {
	u, err := newUpdater(cfg, env, nil)
	if err != nil {
		return nil, err
	}
	object, err := u.scanner.scan(ctx)
	if err != nil || u.publisher == nil {
		return object, err
	}
	return object, u.publisher.Publish(ctx, object)
}

func newUpdater(cfg Config, env Environment, registry prometheus.Registerer) (*updater, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	for _, doubt := range cfg.idleExclusions() {
		klog.Warning(doubt)
	}
	scanner, err := newScanner(cfg, env, registry)
	if err != nil {
		return nil, err
	}
	u := &updater{
		scanner:    scanner,
		scanFault:  fault{begins: "Cannot scan, so the last good topology stays; will try again", ends: "Scanning works again"},
		writeFault: fault{begins: "Cannot publish, and will try again", ends: "Publishing works again"},
	}
	if cfg.NoPublish {
		return u, nil
	}
	if err := kube.CheckNodeName(env.NodeName); err != nil {
		return nil, err
	}
	client, err := kube.NewClient(env.Cluster, "topology-updater")
	if err != nil {
		return nil, err
	}
	u.publisher = publish.New(client, env.Namespace, env.NodeName, registry)
	return u, nil
}
