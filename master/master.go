// Package master keeps on each Node what its NodeFeatures and the rules call for.
package master

import (
	"context"
	"errors"
	"fmt"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/holdfast-k8s/holdfast/internal/daemon"
	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/internal/version"
	"github.com/holdfast-k8s/holdfast/master/internal/controller"
	"github.com/holdfast-k8s/holdfast/master/internal/leader"
)

// Environment is where a master runs.
type Environment struct {
	Cluster *rest.Config
	// Namespace has the workers' reports and the Lease.
	Namespace string
	// NodeName, if set, is part of the master's name in the Lease.
	NodeName string
	// Address is where probes and metrics are served. Empty serves none.
	Address string
}

// Run runs a master until ctx ends. It returns an error only if it cannot start.
func Run(ctx context.Context, cfg Config, env Environment) error {
	options, err := cfg.controllerOptions(env.Namespace)
	if err != nil {
		return err
	}
	// The Lease must be renewed however many writes are waiting.
	uncapped, err := kube.NewClient(env.Cluster, "master")
	if err != nil {
		return err
	}
	client, err := kube.NewClient(cfg.capped(env.Cluster), "master")
	if err != nil {
		return err
	}
	registry := daemon.NewRegistry("nfd_master_")
	nodes := controller.New(client, options, registry, clock.RealClock{})
	elect := func(ctx context.Context) {
		nodes.Lead(func() bool { return true })
		<-ctx.Done()
	}
	ready := nodes.Ready
	if cfg.EnableLeaderElection {
		election, err := leader.New(uncapped.Leases(env.Namespace), leader.Options{
			Identity:      env.NodeName + "_" + string(uuid.NewUUID()),
			LeaseDuration: cfg.LeaderElection.LeaseDuration.Duration,
			RenewDeadline: cfg.LeaderElection.RenewDeadline.Duration,
			RetryPeriod:   cfg.LeaderElection.RetryPeriod.Duration,
		}, nodes)
		if err != nil {
			return fmt.Errorf("leaderElection: %w", err)
		}
		elect = election.Run
		ready = func() error { return errors.Join(nodes.Ready(), election.Ready()) }
	}
	stop, err := daemon.Serve(env.Address, registry, ready)
	if err != nil {
		return err
	}
	defer stop()

	klog.InfoS("Master starting", "version", version.Get(), "namespace", env.Namespace, "instance", cfg.Instance,
		"removalGrace", cfg.RemovalGrace, "missingReportGrace", cfg.MissingReportGrace, "protectedLabels", cfg.ProtectedLabels)
	// A master stands for election only when it could write at once, and resigns only after its last write.
	if !nodes.Sync(ctx) {
		return nil
	}
	term, resign := context.WithCancel(context.WithoutCancel(ctx))
	var electing sync.WaitGroup
	electing.Go(func() { elect(term) })
	nodes.Run(ctx)
	resign()
	electing.Wait()
	return nil
}

func (c Config) capped(cluster *rest.Config) *rest.Config {
	cluster = rest.CopyConfig(cluster)
	if c.MaxRequestRate > 0 {
		cluster.QPS, cluster.Burst = float32(c.MaxRequestRate), 1
	}
	return cluster
}

func (c Config) controllerOptions(namespace string) (controller.Options, error) {
	settings, err := c.Settings(namespace)
	if err != nil {
		return controller.Options{}, err
	}
	options := controller.Options{
		Settings: settings, Workers: c.NfdAPIParallelism, PageSize: c.InformerPageSize,
		ResyncPeriod: c.ResyncPeriod.Duration, NoPublish: c.NoPublish, Groups: c.FeatureGates.NodeFeatureGroupAPI,
	}
	if c.MaxRequestRate > 0 {
		// More would only queue up for the cap, ahead of a node that has just joined.
		options.Workers = min(options.Workers, max(c.MaxRequestRate/4, 1))
	}
	if selector := c.Restrictions.NodeFeatureNamespaceSelector; selector != nil {
		if options.Namespaces, err = metav1.LabelSelectorAsSelector(selector); err != nil {
			return options, fmt.Errorf("restrictions.nodeFeatureNamespaceSelector: %w", err)
		}
	}
	return options, nil
}
