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
		Long: `Show what applying or deleting rules and groups, or a new master or worker config, would add,
change and remove on the live cluster's nodes, and which workloads it would strand. It writes nothing.

It exits with 0 if keys are at most added; 3 if any is changed, removed, held or refused, or the result
is uncertain; 4 if a workload loses nodes or a pod is evicted; and 1 if the input is not valid.`,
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
	case len(p.Stranded)+len(p.Evicted) > 0:
		return exitCode(exitHarm)
	case p.Uncertain || p.Has(inspect.Change, inspect.Remove, inspect.Hold, inspect.Refuse):
		return exitCode(exitFinding)
	}
	return nil
}
