package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/holdfast-k8s/holdfast/internal/compat"
	"github.com/holdfast-k8s/holdfast/internal/rules"
	"github.com/holdfast-k8s/holdfast/internal/terminal"
)

// newNFDCompatCommand has NFD's flags, JSON and exit codes: a mismatch exits with 0.
func newNFDCompatCommand() *cobra.Command {
	var (
		artifact artifactFlags
		asJSON   bool
	)
	validate := &cobra.Command{
		Use: "validate-node", Short: "Check this machine against what an image needs",
		Long:    "Check this machine against what an image needs. As in NFD, a mismatch exits\nwith 0; `holdfast compat validate-node` suits a gate.",
		Example: "  nfd compat validate-node --image registry.example/trainer:2",
		Args:    artifact.args,
		RunE: func(cmd *cobra.Command, _ []string) error {
			results, err := checkAsNFD(cmd, &artifact)
			switch {
			case err != nil:
				return err
			case asJSON:
				return printNFDJSON(cmd, results)
			}
			p := terminal.New(cmd.OutOrStdout())
			printNFDTables(p, compat.AsNFD(results))
			return p.Err()
		},
	}
	artifact.register(validate)
	validate.Flags().BoolVar(&asJSON, "output-json", false, "print one line of JSON")
	return newCompatGroup("nfd", validate)
}

func checkAsNFD(cmd *cobra.Command, artifact *artifactFlags) ([]compat.SetResult, error) {
	scope, architecture, err := lookAt(cmd, &machineFlags{})
	if err != nil {
		return nil, err
	}
	found, spec, doubts, err := artifact.fetch(cmd, architecture)
	if found.Unfit != "" {
		doubts = append(doubts, artifact.image+": "+found.Unfit)
	}
	if warn(cmd, doubts...); err != nil {
		return nil, err
	}
	sets, unknownTag := spec.Select(artifact.tags)
	if unknownTag != nil {
		warn(cmd, unknownTag.Error())
	}
	results := compat.Check(sets, scope)
	for _, set := range results {
		if i := slices.IndexFunc(set.Rules, func(r compat.RuleResult) bool { return r.State == rules.Failed }); i >= 0 {
			return nil, fmt.Errorf("rule %q: %s", set.Rules[i].Name, set.Rules[i].Cause)
		}
	}
	return results, nil
}

func printNFDJSON(cmd *cobra.Command, results []compat.SetResult) error {
	line, err := json.Marshal(compat.AsNFD(results))
	if err == nil {
		_, err = cmd.OutOrStdout().Write(line)
	}
	return err
}

func printNFDTables(p *terminal.Printer, sets []compat.NFDSet) {
	status := map[bool]string{true: "OK", false: "FAIL"}
	style := map[bool]terminal.Style{true: terminal.Good, false: terminal.Bad}
	for i, set := range sets {
		p.Line(terminal.Bold, "%s", describeSet(i, set.Heading))
		for _, rule := range set.Rules {
			p.Line(style[rule.IsMatch], "RULE: %s - %s", strings.ToUpper(rule.Name), status[rule.IsMatch])
			table := &terminal.Table{Heading: []string{"Feature", "Expression", "Matcher Type", "Status"}, Indent: 2}
			for _, matcher := range append([]compat.NFDMatcher{rule.NFDMatcher}, rule.Any...) {
				for _, e := range matcher.Expressions {
					table.Add(terminal.Plain, strings.TrimSuffix(e.Feature+"."+e.Name, "."), e.Text(), e.MatcherType, status[e.IsMatch])
				}
			}
			p.Table(table)
		}
		p.Blank()
	}
}
