package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/holdfast-k8s/holdfast/internal/config"
	"github.com/holdfast-k8s/holdfast/internal/inspect"
	"github.com/holdfast-k8s/holdfast/internal/terminal"
	"github.com/holdfast-k8s/holdfast/worker"
)

// hostView is one way to show what was detected.
type hostView struct {
	export func(worker.Detection) any
	table  func(worker.Detection) *terminal.Table
}

type hostFlags struct {
	hostRoot string
	output   outputFormat
	config   config.Sources
	// node, if set, is looked at instead of a host.
	node string
	site siteFlags
}

func newFeaturesCommand() *cobra.Command {
	var f hostFlags
	cmd := f.attach(&cobra.Command{
		Use:   "features",
		Short: "Show the features of this machine, or of a live node",
		Long: `Show the features that rules match on: those that a worker would report for
this machine, or with -node all that a live node's reports have. Features that
cannot be read are listed last, with the cause.`,
		Example: `  holdfast features | grep pci.device
  holdfast features -host-root /mnt/server -o json
  holdfast features -node gpu-7`,
	}, hostView{export: func(found worker.Detection) any { return found.Spec.Features }, table: featureTable})
	f.site.registerWithNode(cmd, &f.node, "the live node with this `name`")
	for _, ofHost := range []string{"host-root", "config", "options"} {
		cmd.MarkFlagsMutuallyExclusive("node", ofHost)
	}
	return cmd
}

func newLabelsCommand() *cobra.Command {
	return new(hostFlags).attach(&cobra.Command{
		Use:   "labels",
		Short: "Show the labels of this machine, without a cluster",
		Long: `Show the labels that a worker would report for this machine, and the feature behind each.
Labels that are not valid and features that cannot be read are listed last, with the cause.`,
		Example: `  holdfast labels
  holdfast labels -config nfd-worker.conf -o yaml
  holdfast labels -options '{sources: {pci: {deviceClassWhitelist: [02, 03]}}}'`,
	}, hostView{export: func(found worker.Detection) any { return found.Spec.Labels }, table: labelTable})
}

func (f *hostFlags) attach(cmd *cobra.Command, view hostView) *cobra.Command {
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return f.run(cmd, view) }
	flags := cmd.Flags()
	flags.StringVar(&f.hostRoot, "host-root", "", "`folder` with a host's sys, proc and etc (default: this machine)")
	flags.StringVar(&f.config.File, "config", "", "worker config `file` (default: none)")
	flags.StringVar(&f.config.Options, "options", "", "worker `config` as inline YAML or JSON; wins over the file")
	f.output.register(cmd)
	return cmd
}

func (f *hostFlags) run(cmd *cobra.Command, view hostView) error {
	found, err := f.look(cmd)
	if err != nil {
		return err
	}
	problems := problemTable(found)
	if f.output != tableFormat {
		defer terminal.New(cmd.ErrOrStderr()).Table(problems)
	}
	return f.output.show(cmd, view.export(found), func(p *terminal.Printer) {
		if p.Table(view.table(found)); problems.Len() > 0 {
			p.Blank()
			p.Table(problems)
		}
	})
}

func (f *hostFlags) look(cmd *cobra.Command) (found worker.Detection, err error) {
	if cmd.Flags().Changed("node") {
		if f.node == "" {
			return found, errors.New("-node is empty")
		}
		err = f.site.withSnapshot(cmd, []string{f.node}, func(s *inspect.Snapshot) (err error) {
			found.Spec.Features, found.Provenance, err = s.Features(cmd.Context())
			return err
		})
		return found, err
	}
	cfg := worker.DefaultConfig()
	f.config.Named = true
	warnings, err := config.Load(&cfg, f.config)
	if warn(cmd, warnings...); err != nil {
		return found, err
	}
	return detect(cmd, cfg, f.hostRoot)
}

func detect(cmd *cobra.Command, cfg worker.Config, hostRoot string) (worker.Detection, error) {
	// What a worker would log is part of the output here.
	quiet := klog.NewContext(cmd.Context(), klog.Logger{})
	found, err := worker.Detect(quiet, cfg, hostRoot, os.Getenv("NODE_NAME"))
	warn(cmd, found.Warnings...)
	return found, err
}
