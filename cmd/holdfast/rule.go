package main

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/holdfast-k8s/holdfast/internal/inspect"
	"github.com/holdfast-k8s/holdfast/internal/rulefile"
	"github.com/holdfast-k8s/holdfast/internal/terminal"
	"github.com/holdfast-k8s/holdfast/master"
)

func newRuleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rule",
		Short: "Check and try rules before they are applied",
		Example: `  holdfast rule validate rules/
  holdfast rule test -f rules.yaml -node gpu-7`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newValidateCommand(), newRuleTestCommand())
	return cmd
}

// offlineMaster is the config of a master with these flags, and with every kind of output on.
func offlineMaster(args string) (master.Config, error) {
	cfg, _, err := masterConfigOf(inspect.Program{Args: strings.Fields(args)}, nil)
	cfg.EnableTaints = true
	return cfg, err
}

func readRules(cmd *cobra.Command, files *fileFlags, cfg master.Config) (rulefile.Contents, error) {
	inputs, err := files.read(cmd)
	if err != nil {
		return rulefile.Contents{}, err
	}
	settings, err := cfg.Settings("")
	if err != nil {
		return rulefile.Contents{}, err
	}
	contents, err := readManifests(inputs, settings, false)
	if err == nil && len(contents.Rules)+len(contents.Groups)+contents.Errors() == 0 {
		err = errors.New("the input has no NodeFeatureRule or NodeFeatureGroup")
	}
	return contents, err
}

// validation is the result of rule validate.
type validation struct {
	Valid bool `json:"valid"`
	// Objects counts the rules and groups, and Skipped the other documents.
	Objects  int                `json:"objects"`
	Skipped  int                `json:"skipped"`
	Problems []rulefile.Problem `json:"problems"`
}

func newValidateCommand() *cobra.Command {
	var (
		files      fileFlags
		output     outputFormat
		masterArgs string
		strict     bool
	)
	cmd := &cobra.Command{
		Use:   "validate -f FILE",
		Short: "Find the faults in files of rules and groups, without a cluster",
		Long:  "Find what the API server or the master would refuse in files of rules and\ngroups. It exits with 1 if there is any.",
		Example: `  holdfast rule validate rules/*.yaml
  kustomize build . | holdfast rule validate -f -`,
		Args: files.args,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := offlineMaster(masterArgs)
			if err != nil {
				return err
			}
			contents, err := readRules(cmd, &files, cfg)
			if err != nil {
				return err
			}
			v := validation{
				Valid:   contents.Errors() == 0 && (!strict || len(contents.Problems) == 0),
				Objects: len(contents.Rules) + len(contents.Groups), Skipped: len(contents.Others), Problems: append([]rulefile.Problem{}, contents.Problems...),
			}
			if err = output.show(cmd, v, func(p *terminal.Printer) { printValidation(p, v, contents.Errors()) }); !v.Valid {
				return cmp.Or(err, error(exitCode(exitFailure)))
			}
			return err
		},
	}
	files.register(cmd)
	output.register(cmd)
	cmd.Flags().StringVar(&masterArgs, "master-args", "", "the master's `flags`, in quotes, if they allow or deny namespaces")
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	return cmd
}

func printValidation(p *terminal.Printer, v validation, faults int) {
	printProblems(p, v.Problems)
	if !v.Valid {
		p.Line(terminal.Bold, "%s, %s.", terminal.Counted(faults, "error"), terminal.Counted(len(v.Problems)-faults, "warning"))
		return
	}
	skipped := ""
	if v.Skipped > 0 {
		skipped = " Skipped " + terminal.Counted(v.Skipped, "other document") + "."
	}
	p.Line(terminal.Good, "Valid: %s.%s", terminal.Counted(v.Objects, "object"), skipped)
}
