package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/inspect"
	"github.com/holdfast-k8s/holdfast/internal/rulefile"
	"github.com/holdfast-k8s/holdfast/internal/rules"
	"github.com/holdfast-k8s/holdfast/internal/terminal"
	"github.com/holdfast-k8s/holdfast/worker"
)

type ruleTestFlags struct {
	site           siteFlags
	output         outputFormat
	files, reports fileFlags
	node, hostRoot string
	expect, reject []string
}

func newRuleTestCommand() *cobra.Command {
	var f ruleTestFlags
	cmd := &cobra.Command{
		Use:   "test -f FILE (-nodefeature FILE | -host-root FOLDER | -node NAME)",
		Short: "Run rules on one machine, and show each expression's result",
		Long: `Run rules on one machine, and show what each gives and how each expression
comes out. Only -node needs a cluster. It exits with 1 if the input is not
valid, and with 3 if a rule fails or an expectation is not met.`,
		Example: `  holdfast rule test -f rules.yaml -host-root /
  holdfast rule test -f rules.yaml -node gpu-7
  holdfast features -node gpu-7 -o yaml > gpu.yaml
  holdfast rule test -f rules.yaml -nodefeature gpu.yaml -expect example.com/gpu=true`,
		Args: cobra.MatchAll(f.files.args, func(*cobra.Command, []string) error {
			if given := slices.DeleteFunc([]string{f.node, f.hostRoot, strings.Join(f.reports.names, "")}, func(s string) bool { return s == "" }); len(given) != 1 {
				return errors.New("name one machine: with -nodefeature, -host-root or -node")
			}
			return nil
		}),
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.site.register(cmd)
	f.output.register(cmd)
	f.files.register(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&f.reports.names, "nodefeature", nil, "a `file` with NodeFeatures, or with the output of holdfast features")
	flags.StringVar(&f.hostRoot, "host-root", "", "a `folder` with a host's sys, proc and etc; / is this machine")
	flags.StringVar(&f.node, "node", "", "the live node with this `name`, along with the cluster's other rules")
	flags.StringArrayVar(&f.expect, "expect", nil, "fail unless the rules give this `KEY[=VALUE]`; repeatable")
	flags.StringArrayVar(&f.reject, "expect-not", nil, "fail if the rules give this `KEY[=VALUE]`; repeatable")
	_ = cmd.RegisterFlagCompletionFunc("node", f.site.completeNodes)
	return cmd
}

func (f *ruleTestFlags) run(cmd *cobra.Command) error {
	var results []inspect.RuleResult
	try := func(s *inspect.Snapshot) error {
		contents, err := readRules(cmd, &f.files, s.MasterConfig)
		if err = cmp.Or(err, refuseProblems(cmd, contents)); err == nil {
			results, err = s.Try(cmd.Context(), contents.Rules, contents.Groups)
		}
		return err
	}
	if err := f.withSnapshot(cmd, try); err != nil {
		return err
	}
	if err := f.output.show(cmd, results, func(p *terminal.Printer) { printRuleResults(p, results) }); err != nil {
		return err
	}
	unmet := f.unmet(results)
	for _, line := range unmet {
		terminal.New(cmd.ErrOrStderr()).Line(terminal.Bad, "%s", line)
	}
	if len(unmet) > 0 || slices.ContainsFunc(results, func(r inspect.RuleResult) bool { return r.State == rules.Failed }) {
		return exitCode(exitFinding)
	}
	return nil
}

func (f *ruleTestFlags) withSnapshot(cmd *cobra.Command, work func(*inspect.Snapshot) error) error {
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
	specs, provenance, err := f.machine(cmd, site.WorkerConfig)
	if err != nil {
		return err
	}
	return work(site.Offline("test", specs, provenance))
}

func (f *ruleTestFlags) machine(cmd *cobra.Command, cfg worker.Config) (specs []nfd.NodeFeatureSpec, _ api.Provenance, _ error) {
	if f.hostRoot != "" {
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

func (f *ruleTestFlags) unmet(results []inspect.RuleResult) (lines []string) {
	for _, wanted := range f.expect {
		if !inspect.Give(results, wanted) {
			lines = append(lines, fmt.Sprintf("Expected %s, which the rules do not give.", wanted))
		}
	}
	for _, unwanted := range f.reject {
		if inspect.Give(results, unwanted) {
			lines = append(lines, fmt.Sprintf("Did not expect %s, which the rules give.", unwanted))
		}
	}
	return lines
}

func printRuleResults(p *terminal.Printer, results []inspect.RuleResult) {
	for i, r := range results {
		if i > 0 {
			p.Blank()
		}
		verdict := "matches"
		if r.State != rules.Match {
			verdict = describeVerdict(inspect.Source{Verdict: inspect.Verdict(r.State.String()), Cause: r.Cause})
		}
		p.Line(styleOf(r.State.String()), "%s %s", r.Origin, verdict)
		printChecks(p, r.Checks)
		printEffects(p, r.Outputs, "")
		for _, pair := range inspect.Pairs(r.Vars) {
			p.Line(terminal.Plain, "    var %s", pair)
		}
	}
}
