package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"

	"github.com/holdfast-k8s/holdfast/gc"
	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/master"
)

func newMasterCommand() *cobra.Command {
	var (
		common daemonFlags
		source configFlags
		prune  bool
	)
	cmd := &cobra.Command{
		Use:   "master",
		Short: "Keep on each Node what its reports and the rules call for",
		Example: `  holdfast master -enable-leader-election
  holdfast master -removal-grace 15m -protected-labels 'nvidia.com/*'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg := master.DefaultConfig()
			if err := source.load(&cfg); err != nil {
				return err
			}
			if err := errors.Join(applyMasterFlags(cmd.Flags(), &cfg), common.configureLogging(cfg.Klog)); err != nil {
				return err
			}
			if prune && cfg.NoPublish {
				klog.InfoS("Pruning nothing, since noPublish is set")
				return nil
			}
			cluster, namespace, err := kube.Connect(common.kubeconfig)
			if err != nil {
				return err
			}
			if prune {
				return gc.Prune(cmd.Context(), cluster, cfg.Instance)
			}
			return master.Run(cmd.Context(), cfg, master.Environment{
				Cluster: cluster, Namespace: namespace, NodeName: os.Getenv("NODE_NAME"), Address: common.address(),
			})
		},
	}
	common.register(cmd)
	source.register(cmd, "nfd-master")
	bindMasterFlags(cmd.Flags(), new(master.DefaultConfig()))
	cmd.Flags().BoolVar(&prune, "prune", false, "remove everything that this instance put on Nodes, and exit")
	return cmd
}

func applyMasterFlags(given *pflag.FlagSet, cfg *master.Config) error {
	return replayFlags(given, func(flags *pflag.FlagSet) { bindMasterFlags(flags, cfg) })
}

func bindMasterFlags(flags *pflag.FlagSet, cfg *master.Config) {
	flags.BoolVar(&cfg.NoPublish, "no-publish", cfg.NoPublish, "write nothing to Nodes")
	flags.Var(commaList{(*[]string)(&cfg.ExtraLabelNs)}, "extra-label-ns", "label namespaces to allow even if they are denied or reserved")
	flags.Var(commaList{(*[]string)(&cfg.DenyLabelNs)}, "deny-label-ns", "label namespaces to deny, such as example.com or *.example.com")
	flags.Var(typed{&cfg.LabelWhiteList, "regexp"}, "label-whitelist", "publish only labels whose name, without its namespace, matches")
	flags.BoolVar(&cfg.EnableTaints, "enable-taints", cfg.EnableTaints, "let rules taint nodes")
	flags.Var(typed{&cfg.ResyncPeriod, "duration"}, "resync-period", "time between plans of every node from the caches; 0 turns them off")
	flags.IntVar(&cfg.NfdAPIParallelism, "nfd-api-parallelism", cfg.NfdAPIParallelism, "nodes to update at once")
	flags.Int64Var(&cfg.InformerPageSize, "informer-page-size", cfg.InformerPageSize, "objects in one page of a list; 0 turns paging off")
	flags.IntVar(&cfg.MaxRequestRate, "max-request-rate", cfg.MaxRequestRate, "most requests a second to the API server; 0 sets no cap")
	flags.StringVar(&cfg.Instance, "instance", cfg.Instance, "`name` that sets this master's annotations apart from another's")
	flags.BoolVar(&cfg.EnableLeaderElection, "enable-leader-election", cfg.EnableLeaderElection, "write only while holding the Lease")
	flags.Var(typed{&cfg.FeatureGates, "list"}, "feature-gates", "feature gates, as NAME=true or NAME=false")
	flags.Var(typed{&cfg.RemovalGrace, "duration"}, "removal-grace",
		"how long to hold the keys of a deleted feature file, third-party NodeFeature or rule")
	flags.Var(typed{&cfg.MissingReportGrace, "duration"}, "missing-report-grace", "how long to hold the keys of a worker's missing report")
	flags.StringVar(&cfg.StartupTaint, "startup-taint", cfg.StartupTaint, "`key` of a taint to remove with the first labels from a node's current boot")
	flags.Var(commaList{&cfg.ProtectedLabels}, "protected-labels", "keys that only a person may remove or change; * is any text")
}
