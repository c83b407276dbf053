package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/holdfast-k8s/holdfast/internal/inspect"
	"github.com/holdfast-k8s/holdfast/internal/rules"
	"github.com/holdfast-k8s/holdfast/internal/terminal"
)

type ruleTestFlags struct {
	machine        machineFlags
	output         outputFormat
	files          fileFlags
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
			if f.machine.given() != 1 {
				return errors.New("name one machine: with -nodefeature, -host-root or -node")
			}
			return nil
		}),
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.machine.registerFiles(cmd)
	f.machine.site.registerWithNode(cmd, &f.machine.node, "the live node with this `name`, along with the cluster's other rules")
	f.output.register(cmd)
	f.files.register(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&f.expect, "expect", nil, "fail unless the rules give this `KEY[=VALUE]`; repeatable")
	flags.StringArrayVar(&f.reject, "expect-not", nil, "fail if the rules give this `KEY[=VALUE]`; repeatable")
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
	if err := f.machine.withSnapshot(cmd, try); err != nil {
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
		p.Line(styleOf(r.State.String()), "%s %s", r.Origin, describeState(r.State, r.Cause))
		printChecks(p, r.Checks)
		printEffects(p, r.Outputs, "")
		for _, pair := range inspect.Pairs(r.Vars) {
			p.Line(terminal.Plain, "    var %s", pair)
		}
	}
}
