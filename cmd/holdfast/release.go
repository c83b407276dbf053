package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/holdfast-k8s/holdfast/internal/inspect"
	"github.com/holdfast-k8s/holdfast/internal/terminal"
)

type releaseFlags struct {
	site             siteFlags
	output           outputFormat
	nodes, keys      []string
	all, dryRun, yes bool
}

func newReleaseCommand() *cobra.Command {
	var f releaseFlags
	cmd := &cobra.Command{
		Use:   "release [-node NAME] [-key KEY] [-all]",
		Short: "End holds now",
		Long: `End holds now. A released key gets what the present inputs say, so one whose
input is missing is removed. Only keys that are held are touched.

If that would strand a workload or evict a pod, it shows which and exits with
4, having changed nothing, unless -yes is given.`,
		Example: `  holdfast release -node gpu-7 -dry-run
  holdfast release -key nvidia.com/gpu.product
  holdfast release -key RuleDeleted     # every key held for this reason`,
		Args: cobra.MatchAll(cobra.NoArgs, func(cmd *cobra.Command, _ []string) error { return f.validate(cmd) }),
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.site.register(cmd)
	f.output.register(cmd)
	flags := cmd.Flags()
	flags.StringSliceVar(&f.nodes, "node", nil, "only on the nodes with these `names`")
	flags.StringSliceVar(&f.keys, "key", nil, "only these `keys`, or those held for these reasons")
	flags.BoolVar(&f.all, "all", false, "every held key on every node")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show what would happen, and change nothing")
	flags.BoolVar(&f.yes, "yes", false, "go ahead even if workloads are stranded or pods evicted")
	_ = cmd.RegisterFlagCompletionFunc("node", f.site.completeNodes)
	return cmd
}

func (f *releaseFlags) validate(cmd *cobra.Command) error {
	// An unset shell variable must not widen the release.
	if cmd.Flags().Changed("node") && len(f.nodes) == 0 || cmd.Flags().Changed("key") && len(f.keys) == 0 {
		return errors.New("-node or -key is empty")
	}
	if narrowed := len(f.nodes)+len(f.keys) > 0; narrowed == f.all {
		return errors.New("say what to release: -node, -key or both, or else -all")
	}
	return nil
}

func (f *releaseFlags) run(cmd *cobra.Command) error {
	var release *inspect.Release
	failure := f.site.withSnapshot(cmd, f.nodes, func(s *inspect.Snapshot) error {
		planned, err := s.PlanRelease(cmd.Context(), f.keys)
		if err != nil {
			return err
		}
		switch release = planned; {
		case release.Harms() && (f.dryRun || !f.yes):
			return exitCode(exitHarm)
		case f.dryRun:
			return nil
		}
		return release.Run(cmd.Context())
	})
	if release == nil {
		return failure
	}
	return cmp.Or(f.output.show(cmd, release, func(p *terminal.Printer) { f.print(p, release) }), failure)
}

func (f *releaseFlags) print(p *terminal.Printer, r *inspect.Release) {
	if len(r.Held) == 0 {
		p.Line(terminal.Plain, "No such key is held. `holdfast status` shows the holds.")
		return
	}
	printPreview(p, &r.Preview)
	switch nodes := terminal.Counted(r.Done, "node"); {
	case f.dryRun:
		p.Line(terminal.Plain, "Dry run: nothing was changed.")
	case r.Harms() && !f.yes:
		p.Line(terminal.Bad, "Nothing was changed. To go ahead all the same, pass -yes.")
	case r.Waiting:
		p.Line(terminal.Note, "Asked for on %s, but no master has acted yet. One will when it runs, unless you remove the Nodes' release annotation.", nodes)
	default:
		p.Line(terminal.Good, "Released on %s.", nodes)
	}
}
