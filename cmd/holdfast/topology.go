package main

import (
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/internal/terminal"
	"github.com/holdfast-k8s/holdfast/topology"
)

func newTopologyUpdaterCommand() *cobra.Command {
	var (
		common   daemonFlags
		source   configFlags
		env      topology.Environment
		stateDir string
		oneshot  bool
	)
	cfg := topology.DefaultConfig()
	cmd := &cobra.Command{
		Use:   "topology-updater",
		Short: "Publish what is free in each of this node's NUMA zones",
		Long: `Publish this node's NUMA zones, and what the kubelet has left in each, as a
NodeResourceTopology.

NODE_NAME names the node, and NODE_ADDRESS is where its kubelet listens.`,
		Example: `  NODE_NAME=node-1 NODE_ADDRESS=192.0.2.7 holdfast topology-updater
  holdfast topology-updater -oneshot -no-publish -kubelet-config-uri file:///var/lib/kubelet/config.yaml`,
		Args: cobra.MatchAll(cobra.NoArgs, func(*cobra.Command, []string) error { return cfg.Validate() }),
		RunE: func(cmd *cobra.Command, _ []string) error {
			err := source.load(&cfg)
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("kubelet-state-dir") {
				cfg.Kubelet.StateDir = &stateDir
			}
			// Without publishing, a cluster is only good for its certificate authority.
			if env.Cluster, env.Namespace, err = kube.Connect(common.kubeconfig); err != nil && !cfg.NoPublish {
				return err
			}
			env.NodeName, env.NodeAddress, env.PodName = os.Getenv("NODE_NAME"), os.Getenv("NODE_ADDRESS"), os.Getenv("POD_NAME")
			if !oneshot {
				env.Address = common.address()
				defer shrinkAfterStartUp()()
				return topology.Run(cmd.Context(), cfg, env)
			}
			object, err := topology.RunOnce(cmd.Context(), cfg, env)
			if err != nil || !cfg.NoPublish {
				return err
			}
			return terminal.Export(cmd.OutOrStdout(), object, "yaml")
		},
	}
	common.register(cmd)
	source.register(cmd, "nfd-topology-updater")
	flags := cmd.Flags()
	bindTopologyFlags(flags, &cfg)
	flags.StringVar(&stateDir, "kubelet-state-dir", "", "`folder` to watch for changes; empty watches none (default: the host's /var/lib/kubelet)")
	flags.StringVar(&env.HostRoot, "host-root", "", "`folder` with the host's files (default: NFD's /host-* mounts, or /)")
	flags.BoolVar(&oneshot, "oneshot", false, "publish once and exit; with -no-publish, print the object")
	return cmd
}

func bindTopologyFlags(flags *pflag.FlagSet, cfg *topology.Config) {
	flags.DurationVar(&cfg.SleepInterval, "sleep-interval", cfg.SleepInterval, "time between scans; 0 scans only on a change")
	flags.StringVar(&cfg.WatchNamespace, "watch-namespace", cfg.WatchNamespace, "count only the pods of this `namespace`")
	flags.BoolVar(&cfg.PodsFingerprint, "pods-fingerprint", cfg.PodsFingerprint, "publish a fingerprint of the node's pods")
	flags.BoolVar(&cfg.NoPublish, "no-publish", false, "write nothing to the cluster")
	kubelet := &cfg.Kubelet
	flags.StringVar(&kubelet.Socket, "podresources-socket", "", "`path` of the kubelet's pod-resources socket (default: in the host's /var/lib/kubelet)")
	flags.StringVar(&kubelet.ConfigURI, "kubelet-config-uri", "", "https or file `URI` of the kubelet's config (default: https://NODE_ADDRESS:10250/configz)")
	flags.StringVar(&kubelet.TokenFile, "api-auth-token-file", kubelet.TokenFile, "`file` with the token for the kubelet")
	flags.StringVar(&kubelet.AuthorityFile, "kubelet-certificate-authority", "", "`file` with the signer of the kubelet's certificate (default: the cluster's, or the kubelet itself)")
	flags.BoolVar(&kubelet.InsecureTLS, "kubelet-insecure-tls", false, "do not verify the kubelet's certificate")
}
