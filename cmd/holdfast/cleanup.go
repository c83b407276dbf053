package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/holdfast-k8s/holdfast/gc"
	"github.com/holdfast-k8s/holdfast/internal/terminal"
)

type cleanupFlags struct {
	scope       gc.Scope
	connection  connectionFlags
	dryRun, yes bool
	wait        time.Duration
}

func newCleanupCommand() *cobra.Command {
	var f cleanupFlags
	cmd := &cobra.Command{
		Use:   "cleanup",
		Short: "Remove everything that Holdfast put on Nodes, and its own objects",
		Long: `Remove the labels, annotations, taints and extended resources that Holdfast put on Nodes,
the objects of workers and topology updaters, and the master's Lease. Nothing of anyone else's is touched.

Stop the master and the workers first, or they put it all back. It is safe to run again.`,
		Example: `  holdfast cleanup -dry-run        # show what would go
  holdfast cleanup                 # show it, ask, and remove it
  holdfast cleanup -node gpu-7 -yes`,
		Args: cobra.MatchAll(cobra.NoArgs, func(cmd *cobra.Command, _ []string) error { return f.validate(cmd) }),
		RunE: func(cmd *cobra.Command, _ []string) error { return inOneLine(f.run(cmd)) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.scope.Node, "node", "", "clean up only the node with this `name`")
	flags.StringVar(&f.scope.Instance, "instance", "", "clean up after the master with this instance `name`")
	f.connection.register(cmd, "delete objects only in this `namespace` (default: in all)")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show what would be removed, and change nothing")
	flags.BoolVar(&f.yes, "yes", false, "do not ask first")
	flags.DurationVar(&f.wait, "wait", 0, "first wait this long at most for masters and workers to stop")
	return cmd
}

func (f *cleanupFlags) validate(cmd *cobra.Command) error {
	// An unset shell variable must not widen the cleanup to the whole cluster.
	for _, name := range []string{"node", "namespace"} {
		if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("-%s is empty: give a name, or leave the flag out to clean up every %s", name, name)
		}
	}
	f.scope.Namespace = f.connection.overrides.Context.Namespace
	return f.scope.Validate()
}

func (f *cleanupFlags) run(cmd *cobra.Command) error {
	ctx, out, errOut := cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr()
	config, _, err := f.connection.connect()
	if err != nil {
		return err
	}
	if f.wait > 0 {
		waiting, cancel := context.WithTimeout(ctx, f.wait)
		defer cancel()
		// A pod on a dead node stays Running for ever, and the plan warns of whatever is left.
		if err := gc.AwaitStop(waiting, config, f.scope); err != nil && waiting.Err() == nil {
			return err
		}
	}
	plan, err := gc.PlanCleanup(ctx, config, f.scope)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(out, describeCleanup(plan, config.Host, f.dryRun)); err != nil {
		return err
	}
	_, _ = io.WriteString(errOut, cleanupWarnings(plan))
	if plan.Steps() == 0 {
		return nil
	}
	if f.dryRun {
		_, err := fmt.Fprintln(out, "Dry run: nothing was changed.")
		return err
	}
	if !f.yes {
		if !terminal.Is(cmd.InOrStdin()) {
			return errors.New("nothing was changed: there is no terminal to ask on, so pass -yes to go ahead")
		}
		if err := confirmCleanup(ctx, cmd.InOrStdin(), errOut); err != nil {
			return err
		}
	}
	progress := cleanupProgress{out: errOut, inPlace: terminal.Is(errOut), total: plan.Steps()}
	outcome, err := plan.Run(ctx, progress.show)
	progress.end()
	_, _ = io.WriteString(out, describeOutcome(outcome))
	return errors.Join(err, outcomeError(outcome))
}

// confirmCleanup returns nil only for a clear yes.
func confirmCleanup(ctx context.Context, in io.Reader, out io.Writer) error {
	_, _ = fmt.Fprint(out, "Go ahead? [y/N] ")
	answers := make(chan string, 1)
	go func() {
		defer close(answers)
		if answer, err := bufio.NewReader(in).ReadString('\n'); err == nil {
			answers <- strings.ToLower(strings.TrimSpace(answer))
		}
	}()
	select {
	case answer, answered := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
		if answered {
			return errors.New("nothing was changed: the answer was not yes")
		}
	case <-ctx.Done():
	}
	_, _ = fmt.Fprintln(out)
	return errors.New("nothing was changed: there was no answer (-yes skips the question)")
}
