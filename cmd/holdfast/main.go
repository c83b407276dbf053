// Command holdfast labels Kubernetes nodes with their hardware, and keeps the labels there.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/holdfast-k8s/holdfast/internal/terminal"
	"github.com/holdfast-k8s/holdfast/internal/version"
)

const (
	exitFailure = 1
	exitUsage   = 2
	// A command that did its work exits with these for what it found.
	exitFinding = 3
	exitHarm    = 4
)

// exitCode ends a command that has said all there is to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit code ", int(c)) }

// oneExitCode marks the programs that, as in NFD, exit with 1 on a bad flag too.
const oneExitCode = "holdfast-one-exit-code"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	name, args := filepath.Base(os.Args[0]), os.Args[1:]
	// kubectl asks a program of this name to complete its plugin.
	if plugin, completing := strings.CutPrefix(name, "kubectl_complete-"); completing {
		name, args = "kubectl-"+plugin, append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	code := execute(ctx, newProgram(name), args)
	klog.Flush()
	os.Exit(code)
}

// newProgram returns the command that the binary is under a name.
func newProgram(name string) *cobra.Command {
	daemons := map[string]func() *cobra.Command{
		"nfd-worker": newWorkerCommand, "nfd-master": newMasterCommand, "nfd-gc": newGCCommand, "nfd-topology-updater": newTopologyUpdaterCommand,
	}
	tools := map[string]func() *cobra.Command{"nfd": newNFDCommand, "kubectl-nfd": newKubectlNFDCommand}
	var program *cobra.Command
	switch {
	case daemons[name] != nil:
		program = daemons[name]()
	case tools[name] != nil:
		program = tools[name]()
		program.Annotations = map[string]string{oneExitCode: "true"}
	case name == "kubectl-holdfast":
		program = newRoot(false)
		program.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl holdfast"}
	default:
		program, name = newRoot(true), "holdfast"
	}
	program.Use = name
	return program
}

func newRoot(withDaemons bool) *cobra.Command {
	root := &cobra.Command{
		Short: "Label Kubernetes nodes with their hardware, and keep the labels there",
		Example: `  holdfast status
  holdfast explain gpu-7 nvidia.com/gpu.present
  holdfast plan -f rules.yaml`,
		Version: version.Get(),
	}
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("Look:", newStatusCommand(), newExplainCommand(), newInventoryCommand(), newFeaturesCommand(), newLabelsCommand(), newCompatCommand())
	group("Change:", newPlanCommand(), newRuleCommand(), newReleaseCommand(), newCleanupCommand())
	if withDaemons {
		group("Run:", newWorkerCommand(), newMasterCommand(), newGCCommand(), newTopologyUpdaterCommand())
	}
	return root
}

// execute runs a program and returns its exit code.
func execute(ctx context.Context, program *cobra.Command, args []string) int {
	understood := false
	program.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		understood = err == nil
		return err
	}
	program.SilenceErrors, program.SilenceUsage = true, true
	program.SetUsageTemplate(strings.ReplaceAll(program.UsageTemplate(), ".FlagUsages ", ".FlagUsagesWrapped 80 "))
	program.SetOut(program.OutOrStdout())
	program.SetVersionTemplate("{{.Root.Name}} {{.Version}}\n")
	program.SetArgs(withTwoDashes(program, args))
	cmd, err := program.ExecuteContextC(ctx)
	if code, said := errors.AsType[exitCode](err); err == nil || said {
		return int(code)
	}
	stderr := terminal.New(program.ErrOrStderr())
	stderr.Width = 0
	for line := range strings.Lines(strings.TrimSpace(cmd.CommandPath() + ": " + err.Error())) {
		stderr.Line(terminal.Plain, "%s", strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "  "))
	}
	if understood {
		return exitFailure
	}
	if stderr.Line(terminal.Plain, "See '%s -help'.", cmd.CommandPath()); program.Annotations[oneExitCode] != "" {
		return exitFailure
	}
	return exitUsage
}
