package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/holdfast-k8s/holdfast/internal/config"
	"github.com/holdfast-k8s/holdfast/worker"
)

// hostView is one way to show what was detected.
type hostView struct {
	export func(worker.Detection) any
	table  func(worker.Detection) [][]string
}

type hostFlags struct {
	hostRoot, output string
	config           config.Sources
}

func newFeaturesCommand() *cobra.Command {
	return withHostView(&cobra.Command{
		Use:   "features",
		Short: "Show the features of this machine, without a cluster",
		Long: `Show the features that a worker would report for this machine, which are what rules match on.
Features that cannot be read are listed last, with the cause.`,
		Example: `  holdfast features | grep pci.device
  holdfast features -host-root /mnt/server -o json`,
	}, hostView{export: func(found worker.Detection) any { return found.Spec.Features }, table: featureRows})
}

func newLabelsCommand() *cobra.Command {
	return withHostView(&cobra.Command{
		Use:   "labels",
		Short: "Show the labels of this machine, without a cluster",
		Long: `Show the labels that a worker would report for this machine, and the feature behind each.
Labels that are not valid and features that cannot be read are listed last, with the cause.`,
		Example: `  holdfast labels
  holdfast labels -config nfd-worker.conf -o yaml
  holdfast labels -options '{sources: {pci: {deviceClassWhitelist: [02, 03]}}}'`,
	}, hostView{export: func(found worker.Detection) any { return found.Spec.Labels }, table: labelRows})
}

func withHostView(cmd *cobra.Command, view hostView) *cobra.Command {
	var f hostFlags
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return f.run(cmd, view) }
	flags := cmd.Flags()
	flags.StringVar(&f.hostRoot, "host-root", "", "directory with a host's sys, proc and etc (default: this machine)")
	flags.StringVar(&f.config.File, "config", "", "worker config file (default: none)")
	flags.StringVar(&f.config.Options, "options", "", "worker config as inline YAML or JSON; wins over the file")
	flags.StringVarP(&f.output, "output", "o", "table", "output format: table, json or yaml")
	return cmd
}

func (f hostFlags) run(cmd *cobra.Command, view hostView) error {
	if formats := []string{"table", "json", "yaml"}; !slices.Contains(formats, f.output) {
		return fmt.Errorf("unknown output format %q (valid: %s)", f.output, strings.Join(formats, ", "))
	}
	found, err := f.detect(cmd)
	if err != nil {
		return err
	}
	problems := formatRows(problemRows(found))
	if f.output == "table" {
		text := formatRows(view.table(found))
		if text != "" && problems != "" {
			text += "\n"
		}
		_, err := io.WriteString(cmd.OutOrStdout(), text+problems)
		return err
	}
	text, err := formatExport(view.export(found), f.output)
	if err != nil {
		return err
	}
	_, err = cmd.OutOrStdout().Write(text)
	cmd.PrintErr(problems)
	return err
}

func (f hostFlags) detect(cmd *cobra.Command) (worker.Detection, error) {
	warn := func(warnings []string) {
		for _, warning := range warnings {
			cmd.PrintErrln("Warning:", printableText(warning))
		}
	}
	cfg := worker.DefaultConfig()
	f.config.Named = true
	warnings, err := config.Load(&cfg, f.config)
	warn(warnings)
	if err != nil {
		return worker.Detection{}, err
	}
	// What a worker would log is part of the output here.
	quiet := klog.NewContext(cmd.Context(), klog.Logger{})
	found, err := worker.Detect(quiet, cfg, f.hostRoot, os.Getenv("NODE_NAME"))
	warn(found.Warnings)
	return found, err
}
