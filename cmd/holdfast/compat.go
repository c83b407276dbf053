package main

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-k8s/holdfast/internal/compat"
	"github.com/holdfast-k8s/holdfast/internal/inspect"
	"github.com/holdfast-k8s/holdfast/internal/rules"
	"github.com/holdfast-k8s/holdfast/internal/terminal"
)

// compatibility is the result of compat validate-node.
type compatibility struct {
	Image      string `json:"image"`
	Artifact   string `json:"artifact"`
	Machine    string `json:"machine"`
	Compatible bool   `json:"compatible"`
	// Cause is what is wrong apart from the sets.
	Cause string             `json:"cause,omitempty"`
	Sets  []compat.SetResult `json:"sets"`
}

type compatFlags struct {
	artifact artifactFlags
	machine  machineFlags
	output   outputFormat
	asNFD    bool
}

func newCompatCommand() *cobra.Command {
	var f compatFlags
	validate := &cobra.Command{
		Use:   "validate-node -image IMAGE [-node NAME]",
		Short: "Check this machine, or a live node, against what an image needs",
		Long: `Check this machine, or a live node, against the compatibility artifact that is
attached to an image, and show how each expression comes out. It exits with 3
unless every rule of every set matches, and with 1 if it cannot check.`,
		Example: `  holdfast compat validate-node -image registry.example/trainer:2
  holdfast compat validate-node -image registry.example/trainer:2 -node gpu-7 -tags cuda`,
		Args: cobra.MatchAll(cobra.NoArgs, f.artifact.args, f.args),
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.artifact.register(validate)
	f.machine.site.registerWithNode(validate, &f.machine.node, "the live node with this `name`")
	f.output.register(validate)
	validate.Flags().BoolVar(&f.asNFD, "output-json", false, "print NFD's form of JSON")
	validate.MarkFlagsMutuallyExclusive("output", "output-json")
	group := newCompatGroup("holdfast", validate)
	// Without these, a mistyped subcommand would show the help, and so pass a gate.
	group.Args, group.RunE = cobra.NoArgs, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	return group
}

func newCompatGroup(program string, validate *cobra.Command) *cobra.Command {
	group := &cobra.Command{
		Use: "compat", Short: "Check a machine against what an image needs",
		Example: "  " + program + " compat validate-node --image registry.example/trainer:2",
	}
	group.AddCommand(validate)
	return group
}

// args keeps an unset variable in a script from checking the machine that the script runs on.
func (f *compatFlags) args(cmd *cobra.Command, _ []string) error {
	if cmd.Flags().Changed("node") && f.machine.node == "" {
		return errors.New("-node is empty")
	}
	return nil
}

func (f *compatFlags) run(cmd *cobra.Command) error {
	scope, architecture, err := lookAt(cmd, &f.machine)
	if err != nil {
		return err
	}
	artifact, spec, doubts, err := f.artifact.fetch(cmd, architecture)
	if err == nil && len(doubts) > 0 {
		err = fmt.Errorf("the artifact is refused, since overlooking this could let any machine pass:\n%s", strings.Join(doubts, "\n"))
	}
	sets, unknownTag := spec.Select(f.artifact.tags)
	if err = cmp.Or(err, unknownTag); err != nil {
		return err
	}
	c := compatibility{
		Image: f.artifact.request.Image.String(), Artifact: artifact.Digest, Cause: artifact.Unfit,
		Machine: cmp.Or(f.machine.node, "this machine"), Sets: compat.Check(sets, scope),
	}
	c.Compatible = c.Cause == "" && !slices.ContainsFunc(c.Sets, func(set compat.SetResult) bool { return !set.Compatible })
	if f.asNFD {
		err = printNFDJSON(cmd, c.Sets)
	} else {
		err = f.output.show(cmd, c, func(p *terminal.Printer) { printCompatibility(p, c) })
	}
	if err == nil && !c.Compatible {
		return exitCode(exitFinding)
	}
	return err
}

// lookAt returns what rules see of a machine, and its architecture.
func lookAt(cmd *cobra.Command, machine *machineFlags) (scope *rules.Scope, architecture string, err error) {
	err = machine.withSnapshot(cmd, func(s *inspect.Snapshot) (err error) {
		architecture = cmp.Or(s.Nodes[0].Labels[corev1.LabelArchStable], runtime.GOARCH)
		scope, err = s.Scope(cmd.Context())
		return err
	})
	return scope, architecture, err
}

func printCompatibility(p *terminal.Printer, c compatibility) {
	mismatch := false
	for i, set := range c.Sets {
		p.Line(terminal.Bold, "%s", describeSet(i, set.Heading))
		for _, rule := range set.Rules {
			p.Line(styleOf(rule.State.String()), "rule %q %s", rule.Name, describeState(rule.State, rule.Cause))
			printChecks(p, rule.Checks)
			mismatch = mismatch || rule.State == rules.NoMatch
		}
		p.Blank()
	}
	switch {
	case c.Compatible:
		p.Line(terminal.Good, "%s is compatible with %s.", c.Image, c.Machine)
	case c.Cause != "":
		p.Line(terminal.Bad, "%s is not compatible with %s: %s.", c.Image, c.Machine, c.Cause)
	case mismatch:
		p.Line(terminal.Bad, "%s is not compatible with %s.", c.Image, c.Machine)
	default:
		p.Line(terminal.Note, "It cannot be told whether %s is compatible with %s.", c.Image, c.Machine)
	}
}

func describeSet(index int, set compat.Heading) string {
	text := fmt.Sprint("Set ", index+1)
	if set.Tag != "" {
		text += ", tag " + set.Tag
	}
	if set.Weight != 0 {
		text += fmt.Sprint(", weight ", set.Weight)
	}
	return strings.TrimSuffix(text+": "+set.Description, ": ")
}
