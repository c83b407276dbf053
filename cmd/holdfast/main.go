// Command holdfast labels Kubernetes nodes with their hardware, and keeps the labels there.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/holdfast-k8s/holdfast/internal/version"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	code := execute(ctx, newProgram(filepath.Base(os.Args[0])), os.Args[1:])
	klog.Flush()
	os.Exit(code)
}

// newProgram returns the command that the binary is under a name.
func newProgram(name string) *cobra.Command {
	nfdPrograms := map[string]func() *cobra.Command{
		"nfd-worker": newWorkerCommand, "nfd-master": newMasterCommand, "nfd-gc": newGCCommand,
	}
	if newCommand, found := nfdPrograms[name]; found {
		program := newCommand()
		program.Use = name
		return program
	}
	root := &cobra.Command{
		Use:     "holdfast",
		Short:   "Label Kubernetes nodes with their hardware, and keep the labels there",
		Version: version.Get(),
	}
	root.AddCommand(
		newWorkerCommand(), newMasterCommand(), newGCCommand(),
		newFeaturesCommand(), newLabelsCommand(), newCleanupCommand(),
	)
	return root
}

// execute runs a program and returns its exit code.
func execute(ctx context.Context, program *cobra.Command, args []string) int {
	understood := false
	program.PersistentPreRun = func(*cobra.Command, []string) { understood = true }
	program.SilenceErrors, program.SilenceUsage = true, true
	program.SetVersionTemplate("{{.Root.Name}} {{.Version}}\n")
	program.SetArgs(withTwoDashes(program, args))
	cmd, err := program.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	_, _ = fmt.Fprintf(program.ErrOrStderr(), "%s: %v\n", cmd.CommandPath(), err)
	if understood {
		return exitFailure
	}
	_, _ = fmt.Fprintf(program.ErrOrStderr(), "See '%s -help'.\n", cmd.CommandPath())
	return exitUsage
}
