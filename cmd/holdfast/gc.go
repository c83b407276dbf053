package main

import (
	"github.com/spf13/cobra"

	"github.com/holdfast-k8s/holdfast/gc"
	"github.com/holdfast-k8s/holdfast/internal/kube"
)

func newGCCommand() *cobra.Command {
	var common daemonFlags
	cfg := gc.DefaultConfig()
	cmd := &cobra.Command{
		Use:   "gc",
		Short: "Delete the objects of nodes that have left the cluster",
		Long: `Delete the NodeFeatures and the NodeResourceTopology of a node once it has been
gone for the grace period and the API server confirms that it still is. Runs
until it is stopped.`,
		Example: `  holdfast gc
  holdfast gc -node-grace 30m    # for nodes that take long to register again`,
		Args: cobra.MatchAll(cobra.NoArgs, func(*cobra.Command, []string) error { return cfg.Validate() }),
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, _, err := kube.Connect(common.kubeconfig)
			if err != nil {
				return err
			}
			return gc.Run(cmd.Context(), cfg, gc.Environment{Cluster: config, Address: common.address()})
		},
	}
	common.register(cmd)
	flags := cmd.Flags()
	flags.DurationVar(&cfg.Interval, "gc-interval", cfg.Interval, "time between sweeps for objects whose node left unseen")
	flags.DurationVar(&cfg.NodeGrace, "node-grace", cfg.NodeGrace, "how long a node must be gone before its objects are deleted")
	flags.Int64Var(&cfg.ListSize, "list-size", cfg.ListSize, "objects in one page of a list; 0 turns paging off")
	return cmd
}
