package cluster

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/holdfast-k8s/holdfast/test/internal/child"
)

// component is a program of the control plane that can be stopped and started again.
type component struct {
	path    string
	args    []string
	logFile string
	process *child.Process
}

func (c *Cluster) newComponent(path string, args ...string) *component {
	p := &component{path: path, args: args, logFile: c.path(filepath.Base(path) + ".log")}
	c.onStop = append(c.onStop, p.kill)
	return p
}

func (p *component) running() bool { return p.process != nil && !p.process.Exited() }

// start does nothing if the program is running.
func (p *component) start() (err error) {
	if !p.running() {
		cmd := exec.Command(p.path, p.args...)
		cmd.Env = environWithout("ETCD_", "KUBE")
		p.process, err = startLogged(cmd, p.logFile)
	}
	return err
}

func (p *component) startAndWait(ctx context.Context, ready func(context.Context) error) error {
	if err := p.start(); err != nil {
		return err
	}
	if err := poll(ctx, whileRunning(p.process, ready)); err != nil {
		return fmt.Errorf("%s is not ready: %w\n%s", p.path, err, logTail(p.logFile, 30))
	}
	return nil
}

func (p *component) kill() {
	if p.process != nil {
		p.process.Kill()
	}
}

func startLogged(cmd *exec.Cmd, logFile string) (*child.Process, error) {
	log, err := os.OpenFile(logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	return child.Start(cmd)
}

// whileRunning ends a poll early when the process that it waits for has exited.
func whileRunning(process *child.Process, check func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		exited := process.Exited()
		err := check(ctx)
		if err != nil && exited {
			return finalError{fmt.Errorf("it exited with code %d: %w", process.ExitCode(), err)}
		}
		return err
	}
}

func logTail(file string, count int) string {
	data, err := os.ReadFile(file)
	if err != nil {
		return err.Error()
	}
	lines := strings.SplitAfter(string(data), "\n")
	if skipped := len(lines) - count; skipped > 0 {
		return fmt.Sprintf("[%d earlier lines]\n%s", skipped, strings.Join(lines[skipped:], ""))
	}
	return string(data)
}

// environWithout keeps settings meant for the user's own cluster away from our processes.
func environWithout(prefixes ...string) []string {
	var kept []string
	for _, entry := range os.Environ() {
		if !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(entry, prefix) }) {
			kept = append(kept, entry)
		}
	}
	return kept
}
