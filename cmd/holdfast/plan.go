package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/holdfast-k8s/holdfast/internal/inspect"
	"github.com/holdfast-k8s/holdfast/internal/terminal"
)

func newPlanCommand() *cobra.Command {
	var (
		site    siteFlags
		output  outputFormat
		files   fileFlags
		removal bool
	)
	cmd := &cobra.Command{
		Use:   "plan -f FILE",
		Short: "Show what new rules or config would do to nodes and workloads",
		Long: `Show what applying or deleting rules and groups, or a new master or worker
config, would add, change and remove on the live cluster's nodes, and which
workloads it would strand. It writes nothing.

Exit codes:
  0  keys are at most added
  1  the input is not valid
  3  a key is changed, removed, held or refused, a rule fails, or the result
     is uncertain
  4  a workload loses nodes, or a pod is evicted`,
		Example: `  holdfast plan -f rules.yaml
  holdfast plan -delete -f rules.yaml
  holdfast plan -f nfd-worker.conf
  helm template holdfast ./holdfast -f values.yaml | holdfast plan -f -`,
		Args: files.args,
		RunE: func(cmd *cobra.Command, _ []string) error {
			inputs, err := files.read(cmd)
			if err != nil {
				return err
			}
			var preview *inspect.Preview
			err = site.withSite(cmd, func(site inspect.Site) error {
				proposal, err := readProposal(cmd, site, inputs, removal)
				if err != nil {
					return err
				}
				snapshot, err := load(cmd.Context(), site)
				if err == nil {
					preview, err = snapshot.Preview(cmd.Context(), proposal)
				}
				return err
			})
			if err == nil {
				err = output.show(cmd, preview, func(p *terminal.Printer) { printPreview(p, preview) })
			}
			return cmp.Or(err, previewExit(preview))
		},
	}
	site.register(cmd)
	output.register(cmd)
	files.register(cmd)
	cmd.Flags().BoolVar(&removal, "delete", false, "plan to delete the rules and groups, not to apply them")
	return cmd
}

func previewExit(p *inspect.Preview) error {
	switch {
	case p == nil:
	case p.Harms():
		return exitCode(exitHarm)
	case p.Uncertain || p.Has(inspect.Change, inspect.Remove, inspect.Hold, inspect.Refuse, inspect.Fail):
		return exitCode(exitFinding)
	}
	return nil
}
