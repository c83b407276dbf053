package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/holdfast-k8s/holdfast/internal/inspect"
	"github.com/holdfast-k8s/holdfast/internal/terminal"
)

// statusRows is shared among the lists, so that all fit one screen.
const statusRows = 12

func newStatusCommand() *cobra.Command {
	var (
		site   siteFlags
		output outputFormat
		check  bool
	)
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what is labelled, held, missing or broken",
		Example: `  holdfast status
  holdfast status -check || page-someone`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var status *inspect.Status
			err := site.withSnapshot(cmd, nil, func(s *inspect.Snapshot) (err error) {
				status, err = s.Status(cmd.Context())
				return err
			})
			if err == nil {
				err = output.show(cmd, status, func(p *terminal.Printer) { printStatus(p, status) })
			}
			if err == nil && check && len(status.Attention) > 0 {
				return exitCode(exitFinding)
			}
			return err
		},
	}
	site.register(cmd)
	output.register(cmd)
	cmd.Flags().BoolVar(&check, "check", false, "exit with 3 if something needs a person")
	return cmd
}

func printStatus(p *terminal.Printer, s *inspect.Status) {
	p.Table(statusSummary(s))
	holds, rest := shown(s.Holds, max(statusRows-len(s.Rules)-len(s.Unknown), statusRows/3))
	table := &terminal.Table{Heading: []string{"WHY", "INPUT", "KEYS", "SINCE", "ENDS", "NODES"}, Indent: 2}
	for _, h := range holds {
		table.Add(terminal.Note, string(h.Reason), string(h.Cause), strconv.Itoa(h.Keys), ago(h.Since), whenEnds(h.Until), someNodes(h.Nodes))
	}
	section(p, "Held", table)
	restLine(p, rest)
	printFaults(p, "Broken rules", s.Rules)
	printFaults(p, "Features that workers cannot read", s.Unknown)
	if p.Blank(); len(s.Attention) == 0 {
		p.Line(terminal.Good, "Nothing needs a person.")
		return
	}
	p.Line(terminal.Bad, "Needs a person: %s.", strings.Join(s.Attention, "; "))
	p.Line(terminal.Plain, "`holdfast explain NODE` says more about a node.")
}

func statusSummary(s *inspect.Status) *terminal.Table {
	table := &terminal.Table{}
	table.Add(terminal.Bold, "Namespace", strings.TrimSuffix(s.Namespace+", instance "+s.Instance, ", instance "))
	table.Add(terminal.Bold, "Masters", strings.TrimSuffix(readyCount(s.Masters)+", the leader on "+s.Leader, ", the leader on "))
	table.Add(terminal.Bold, "Workers", readyCount(s.Workers))
	table.Add(terminal.Bold, "Ownership", describeOwnership(s))
	table.Add(terminal.Bold, "Nodes", fmt.Sprintf("%d: %d labelled, %d with held keys", s.Nodes, s.Labelled, s.Held))
	for _, list := range []struct {
		name  string
		nodes []string
	}{{"No report", s.WithoutReport}, {"No worker", s.WithoutWorker}, {"Not yet written", s.Behind}} {
		if len(list.nodes) > 0 {
			table.Add(terminal.Note, list.name, someNodes(list.nodes))
		}
	}
	return table
}

func readyCount(count int) string {
	if count < 0 {
		return "not known"
	}
	return fmt.Sprint(count, " ready")
}

// describeOwnership names the reports' owners too, where those are not what the policy says.
func describeOwnership(s *inspect.Status) string {
	var others []string
	for _, owners := range slices.Sorted(maps.Keys(s.Owners)) {
		if owners != s.Policy {
			others = append(others, fmt.Sprintf("%s on %s", owners, terminal.Counted(s.Owners[owners], "report")))
		}
	}
	switch {
	case s.Policy == "" && others == nil:
		return "not known"
	case s.Policy == "" || others == nil:
		return s.Policy + strings.Join(others, ", ")
	}
	return s.Policy + ", but still " + strings.Join(others, ", ")
}

func printFaults(p *terminal.Printer, title string, all []inspect.Fault) {
	faults, rest := shown(all, statusRows/3)
	table := &terminal.Table{Heading: []string{"NAME", "NODES", "CAUSE"}, Indent: 2}
	for _, f := range faults {
		nodes := "all"
		if len(f.Nodes) > 0 {
			nodes = someNodes(f.Nodes)
		}
		table.Add(terminal.Bad, f.Name, nodes, f.Cause)
	}
	section(p, title, table)
	restLine(p, rest)
}
