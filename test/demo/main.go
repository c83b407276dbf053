// Command demo shows Holdfast at work on a real local control plane.
// It exits with 0 only if everything that it tells of happened.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

func main() {
	keep := flag.Bool("keep", false, "leave the cluster up afterwards, until Ctrl-C")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, os.Stdout, *keep)
	interrupted := ctx.Err() != nil
	stop()
	switch {
	case err != nil && interrupted:
		fmt.Fprintln(os.Stderr, "\nInterrupted. The cluster is stopped.")
		os.Exit(130)
	case err != nil:
		fmt.Fprintln(os.Stderr, "\nThe demo failed:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer, keep bool) error {
	n := &narrator{out: out}
	n.step("Start a Kubernetes control plane")
	c, err := cluster.Start(ctx, cluster.Options{Logf: n.say})
	if err != nil {
		return err
	}
	defer c.Stop()

	var logs strings.Builder
	err = cluster.Script(ctx, &logs, func(t cluster.T) {
		s := &story{narrator: n, env: c.Use(t)}
		s.tell()
		if keep {
			s.reinstall()
			<-ctx.Done()
		}
	})
	if err != nil {
		return fmt.Errorf("%w\n\n%s", err, &logs)
	}
	return nil
}
