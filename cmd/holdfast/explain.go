package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/holdfast-k8s/holdfast/internal/inspect"
	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/rules"
	"github.com/holdfast-k8s/holdfast/internal/terminal"
)

func newExplainCommand() *cobra.Command {
	var (
		site   siteFlags
		output outputFormat
	)
	cmd := &cobra.Command{
		Use:   "explain NODE [KEY]",
		Short: "Say why a node has a label, or why it has not",
		Long: `Say where a node's labels, annotations, resources and taints come from. For a
KEY, also name the inputs that could give it, and why they do not. KEY may
lack feature.node.kubernetes.io/.`,
		Example: `  holdfast explain gpu-7
  holdfast explain gpu-7 nvidia.com/gpu.present`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 || len(args) > 2 {
				return fmt.Errorf("give a node's name, and at most one key")
			}
			return nil
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, start string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return site.completeNodes(cmd, args, start)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			// People paste node/NAME and KEY=VALUE from kubectl.
			node := strings.TrimPrefix(args[0], "node/")
			key, _, _ := strings.Cut(strings.Join(args[1:], ""), "=")
			var explanation *inspect.Explanation
			err := site.withSnapshot(cmd, []string{node}, func(s *inspect.Snapshot) (err error) {
				explanation, err = s.Explain(cmd.Context(), key)
				return err
			})
			if err != nil {
				return err
			}
			return output.show(cmd, explanation, func(p *terminal.Printer) { printExplanation(p, explanation, key != "") })
		},
	}
	site.register(cmd)
	output.register(cmd)
	return cmd
}

func printExplanation(p *terminal.Printer, e *inspect.Explanation, inDepth bool) {
	for _, note := range e.Notes {
		p.Line(terminal.Note, "%s", note)
	}
	if len(e.Notes) > 0 && len(e.Keys) > 0 {
		p.Blank()
	}
	if !inDepth {
		printKeysBySource(p, e)
		return
	}
	for i, key := range e.Keys {
		if i > 0 {
			p.Blank()
		}
		printKey(p, e.Node, key)
	}
}

func spellKey(kind, name, value string) string {
	if kind == ledger.Taint.String() {
		key, effect, _ := strings.Cut(name, ":")
		return "taint " + strings.TrimSuffix(key+"="+value, "=") + ":" + effect
	}
	return strings.TrimSuffix(kind+" "+name+"="+value, "=")
}

func describeHold(h *inspect.KeyHold) string {
	return fmt.Sprintf("held since %s, %s: %s (%s)", ago(h.Since), strings.Replace(whenEnds(h.Until), "in ", "for another ", 1), h.Reason, h.Cause)
}

func printKey(p *terminal.Printer, node string, k inspect.Key) {
	switch name := spellKey(k.Kind, k.Name, k.Value); {
	case !k.Present:
		p.Line(terminal.Bold, "%s is not on %s.", name, node)
	case !k.Managed:
		p.Line(terminal.Bold, "%s is on %s, but is not Holdfast's.", name, node)
	default:
		p.Line(terminal.Bold, "%s is on %s.", name, node)
	}
	if k.Hold != nil {
		p.Line(terminal.Note, "It is %s.", describeHold(k.Hold))
	}
	if k.Pending != "" {
		p.Line(terminal.Note, "But %s.", k.Pending)
	}
	for _, s := range k.Sources {
		p.Blank()
		p.Line(styleOf(string(s.Verdict)), "%s %s", s.Origin, describeVerdict(s))
		printChecks(p, s.Checks)
		for _, element := range s.Saw {
			p.Line(terminal.Plain, "  saw %s", element)
		}
	}
}

func describeVerdict(s inspect.Source) string {
	text := map[inspect.Verdict]string{
		inspect.Gives: fmt.Sprintf("gives %q", s.Value), inspect.Gave: fmt.Sprintf("gave %q", s.Value),
		inspect.Overridden: fmt.Sprintf("gives %q, and is overridden", s.Value),
		inspect.Refused:    "asks for it, and is refused", inspect.Ignored: "has it, and is ignored",
		"no match": "does not match", "unknown": "cannot be decided", "failed": "fails",
	}[s.Verdict]
	return strings.TrimSuffix(text+": "+s.Cause, ": ")
}

func describeState(state rules.State, cause string) string {
	if state == rules.Match {
		return "matches"
	}
	return describeVerdict(inspect.Source{Verdict: inspect.Verdict(state.String()), Cause: cause})
}

func styleOf(outcome string) terminal.Style {
	switch outcome {
	case string(inspect.Gives), rules.Match.String():
		return terminal.Good
	case string(inspect.Refused), rules.NoMatch.String(), rules.Failed.String():
		return terminal.Bad
	}
	return terminal.Note
}

func printChecks(p *terminal.Printer, checks []rules.Check) {
	table := &terminal.Table{Heading: []string{"", "FEATURE", "EXPECTED", "ACTUAL"}, Indent: 2}
	for _, c := range checks {
		feature := c.Feature
		if entry, _, _ := strings.Cut(c.Field, "."); strings.HasPrefix(entry, "matchAny") {
			feature = entry + " " + feature
		}
		mark := [...]string{rules.NoMatch: "NO", rules.Unknown: "?", rules.Failed: "ERR", rules.Match: "ok"}[c.State]
		table.Add(styleOf(c.State.String()), mark, feature, c.Expected, c.Actual)
	}
	p.Table(table)
}
