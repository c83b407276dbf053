package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/inspect"
	"github.com/holdfast-k8s/holdfast/internal/rulefile"
	"github.com/holdfast-k8s/holdfast/worker"
)

// machineFlags name one machine to run rules on. With none of them, it is this one.
type machineFlags struct {
	site           siteFlags
	reports        fileFlags
	node, hostRoot string
}

func (f *machineFlags) registerFiles(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.reports.names, "nodefeature", nil, "a `file` with NodeFeatures, or with the output of holdfast features")
	cmd.Flags().StringVar(&f.hostRoot, "host-root", "", "a `folder` with a host's sys, proc and etc; / is this machine")
}

// given counts the flags that are set.
func (f *machineFlags) given() int {
	return len(slices.DeleteFunc([]string{f.node, f.hostRoot, strings.Join(f.reports.names, "")}, func(s string) bool { return s == "" }))
}

// withSnapshot calls work with a snapshot whose only node is the machine.
func (f *machineFlags) withSnapshot(cmd *cobra.Command, work func(*inspect.Snapshot) error) error {
	if f.node != "" {
		return f.site.withSnapshot(cmd, []string{f.node}, work)
	}
	site := inspect.Site{Installation: &inspect.Installation{}, Progress: f.site.progress}
	var errs [2]error
	site.MasterConfig, errs[0] = offlineMaster(f.site.masterArgs)
	site.WorkerConfig, _, errs[1] = workerConfigOf(inspect.Program{Args: strings.Fields(f.site.workerArgs)}, nil)
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	specs, provenance, err := f.read(cmd, site.WorkerConfig)
	if err != nil {
		return err
	}
	return work(site.Offline("test", specs, provenance))
}

func (f *machineFlags) read(cmd *cobra.Command, cfg worker.Config) (specs []nfd.NodeFeatureSpec, _ api.Provenance, _ error) {
	if len(f.reports.names) == 0 {
		found, err := detect(cmd, cfg, f.hostRoot)
		return []nfd.NodeFeatureSpec{found.Spec}, found.Provenance, err
	}
	files, err := f.reports.read(cmd)
	for _, file := range files {
		more, failure := rulefile.ReadReports(file.Origin, file.Text)
		specs, err = append(specs, more...), cmp.Or(err, failure)
	}
	return specs, api.Provenance{}, err
}
