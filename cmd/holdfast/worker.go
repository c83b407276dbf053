package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"

	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/master"
	"github.com/holdfast-k8s/holdfast/worker"
)

func newWorkerCommand() *cobra.Command {
	var (
		common  daemonFlags
		source  configFlags
		env     worker.Environment
		oneshot bool
	)
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Detect this node's features and publish them as a NodeFeature",
		Long: `Detect this node's features and publish them as a NodeFeature.

NODE_NAME names the node. POD_NAME and POD_UID name the worker's pod, for the ownership policy.`,
		Example: `  NODE_NAME=node-1 holdfast worker
  NODE_NAME=node-1 holdfast worker -owner-refs daemonset,node`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg := worker.DefaultConfig()
			err := source.load(&cfg)
			if err != nil {
				return err
			}
			if err := errors.Join(applyWorkerFlags(cmd.Flags(), &cfg), common.configureLogging(cfg.Core.Klog)); err != nil {
				return err
			}
			if cfg.Core.Sources != nil {
				klog.Warning("core.sources is deprecated: use core.labelSources")
			}
			if !cfg.Core.NoPublish {
				if env.Cluster, env.Namespace, err = kube.Connect(common.kubeconfig); err != nil {
					return err
				}
			}
			env.NodeName, env.PodName, env.PodUID = os.Getenv("NODE_NAME"), os.Getenv("POD_NAME"), os.Getenv("POD_UID")
			env.Address = common.address()
			if oneshot {
				return worker.RunOnce(cmd.Context(), cfg, env)
			}
			defer shrinkAfterStartUp()()
			return worker.Run(cmd.Context(), cfg, env)
		},
	}
	common.register(cmd)
	source.register(cmd, "nfd-worker")
	flags := cmd.Flags()
	bindWorkerFlags(flags, new(worker.DefaultConfig().Core))
	flags.StringVar(&env.HostRoot, "host-root", "", "`folder` with the host's files (default: NFD's /host-* mounts, or /)")
	flags.BoolVar(&oneshot, "oneshot", false, "publish once and exit")
	// Charts pass the gates to both daemons, and none concerns the worker.
	flags.Var(typed{&master.FeatureGates{}, "list"}, "feature-gates", "")
	flags.Lookup("feature-gates").Hidden = true
	return cmd
}

func applyWorkerFlags(given *pflag.FlagSet, cfg *worker.Config) error {
	if given.Changed("label-sources") {
		cfg.Core.Sources = nil
	}
	return replayFlags(given, func(flags *pflag.FlagSet) { bindWorkerFlags(flags, &cfg.Core) })
}

func bindWorkerFlags(flags *pflag.FlagSet, core *worker.CoreConfig) {
	flags.Var(commaList{&core.FeatureSources}, "feature-sources", "sources to read, left to right: all, NAME or -NAME")
	flags.Var(commaList{&core.LabelSources}, "label-sources", "sources whose features become labels, in the same form")
	flags.BoolVar(&core.NoPublish, "no-publish", core.NoPublish, "write nothing to the cluster")
	flags.Var(commaList{&core.NoPublishFeatures}, "no-publish-features", "features to leave out of the report, such as kernel.config or pci.*")
	flags.Var(typed{&core.OwnerRefs, "list"}, "owner-refs", "what owns the NodeFeature: none, or any of pod, daemonset, node")
	flags.BoolVar(&core.ShareFeatures, "share-features", core.ShareFeatures, "leave the kernel config out of the report once the master has stored it")
	flags.BoolVar(&core.NoOwnerRefs, "no-owner-refs", core.NoOwnerRefs, "the same as -owner-refs none, and wins over that flag")
}
