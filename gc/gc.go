// Package gc removes things: Run deletes the objects of nodes that have left the cluster,
// and Cleanup and Prune take Holdfast's work off Nodes when a person asks for it.
package gc

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/holdfast-k8s/holdfast/internal/daemon"
	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/internal/version"
)

const maxBackoff = 30 * time.Second

// Config is what the collector can be told.
type Config struct {
	// Interval is the time between sweeps for objects whose node left unseen.
	Interval time.Duration
	// NodeGrace is how long a node must have been gone, and an object have existed, before the object is deleted.
	NodeGrace time.Duration
	// ListSize is the page size of lists. Zero asks for everything at once.
	ListSize int64
}

// Environment is where a collector runs.
type Environment struct {
	Cluster *rest.Config
	// Address is where probes and metrics are served. An empty one serves nothing.
	Address string
}

// DefaultConfig returns the settings that apply without flags.
func DefaultConfig() Config {
	return Config{Interval: time.Hour, NodeGrace: 5 * time.Minute, ListSize: defaultPageSize}
}

// Validate names the flag of a setting that cannot work.
func (c Config) Validate() error {
	switch {
	case c.Interval <= 0:
		return fmt.Errorf("-gc-interval is %s, and must be more than 0", c.Interval)
	case c.NodeGrace < 0:
		return fmt.Errorf("-node-grace is %s, and cannot be negative", c.NodeGrace)
	case c.ListSize < 0:
		return fmt.Errorf("-list-size is %d, and cannot be negative (0 turns paging off)", c.ListSize)
	}
	return nil
}

// Run deletes the objects of departed nodes until ctx ends. It returns an error only if it cannot start.
func Run(ctx context.Context, cfg Config, env Environment) error {
	if err := cfg.Validate(); err != nil {
		return err
	}
	client, err := kube.NewClient(env.Cluster, "gc")
	if err != nil {
		return err
	}
	registry := daemon.NewRegistry("nfd_gc_")
	departed := newDepartures(cfg.NodeGrace)
	nodes := mirrorNodes(client, cfg.ListSize, departed)
	s := &sweeper{
		cfg: cfg, client: client.Metadata, departed: departed, metrics: newMetrics(registry), fault: errors.New("no sweep has finished yet"),
		exists: func(node string) bool { return nodes.Get("", node) != nil },
	}
	c := &collector{cfg: cfg, client: client.Metadata, nodes: nodes, departed: departed, metrics: s.metrics}

	stop, err := daemon.Serve(env.Address, registry, func() error { return errors.Join(nodes.Current(), s.health()) })
	if err != nil {
		return err
	}
	defer stop()

	klog.InfoS("Starting gc", "version", version.Get(), "interval", cfg.Interval, "nodeGrace", cfg.NodeGrace)
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { nodes.Run(ctx) })
	select {
	case <-nodes.Synced():
		running.Go(func() { s.run(ctx) })
		running.Go(func() { c.run(ctx) })
	case <-ctx.Done():
	}
	return nil
}

// nodeMirror keeps only the names of Nodes.
type nodeMirror = kube.Mirror[*metav1.PartialObjectMetadata, string]

func mirrorNodes(client *kube.Client, pageSize int64, departed *departures) *nodeMirror {
	return kube.NewMirror(client.Metadata.Resource(kube.Nodes), kube.MirrorOptions[*metav1.PartialObjectMetadata, string]{
		Resource:   kube.Nodes.Resource,
		PageSize:   pageSize,
		MaxBackoff: maxBackoff,
		Convert:    func(node *metav1.PartialObjectMetadata) *string { return new(node.Name) },
		Changed: func(before, after *string) {
			if after != nil {
				departed.returned(*after)
				return
			}
			klog.V(1).InfoS("Node left", "node", *before)
			departed.left(*before, time.Now())
		},
	})
}
