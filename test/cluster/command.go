package cluster

import (
	"context"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-k8s/holdfast/test/internal/child"
)

// Command is a call of the holdfast binary.
type Command struct {
	// Args begin with the subcommand.
	Args []string
	// Env has NAME=VALUE entries. They override KUBECONFIG, which is that of As,
	// and KUBERNETES_NAMESPACE, which is the test's.
	Env []string
	// As is who the command acts as. By default it has full rights and is not counted.
	As *Identity
	// Stdin is its input.
	Stdin string
	// Program is run in place of the holdfast binary.
	Program string
	// Foreign says that Program does not take Holdfast's flags.
	Foreign bool
}

// Result is the outcome of a command.
type Result struct {
	Stdout, Stderr string
	ExitCode       int
}

// PodEnv returns the environment that a worker has in that pod.
func PodEnv(pod *corev1.Pod) []string {
	return []string{
		"NODE_NAME=" + pod.Spec.NodeName,
		"KUBERNETES_NAMESPACE=" + pod.Namespace,
		"POD_NAME=" + pod.Name,
		"POD_UID=" + string(pod.UID),
	}
}

// Binary returns the path of the holdfast binary, building it on the first call.
func (e *Env) Binary() string {
	e.t.Helper()
	e.buildOnce.Do(func() { e.binary, e.buildErr = e.build(e.Ctx) })
	e.Must(e.buildErr)
	return e.binary
}

func (c *Cluster) build(ctx context.Context) (string, error) {
	if path := os.Getenv("HOLDFAST_BINARY"); path != "" {
		return exec.LookPath(path)
	}
	path := c.path("holdfast")
	// Leaving out debug information makes the link much quicker; stack traces keep their lines.
	cmd := exec.Command("go", "build", "-race="+strconv.FormatBool(raceEnabled), "-ldflags=-w", "-o", path, "./cmd/holdfast")
	cmd.Dir = c.root
	return path, child.Run(ctx, cmd)
}

// Run runs a command to its end. It is for the caller to judge the exit code.
func (e *Env) Run(command Command) Result {
	e.t.Helper()
	var stdout, stderr strings.Builder
	cmd := e.prepare(command)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	process, err := child.Start(cmd)
	e.Must(err)
	select {
	case <-process.Done():
	case <-e.Ctx.Done():
	case <-time.After(Timeout):
	}
	if !process.Exited() {
		process.Kill()
		e.t.Fatalf("%v did not finish:\n%s%s", command.Args, &stdout, &stderr)
	}
	e.checkForRace(command, stderr.String())
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), ExitCode: process.ExitCode()}
}

func (e *Env) prepare(command Command) *exec.Cmd {
	e.t.Helper()
	program, kubeconfig := command.Program, e.Kubeconfig
	if program == "" {
		program = e.Binary()
	}
	if command.As != nil {
		kubeconfig = command.As.Kubeconfig
	}
	cmd := exec.Command(program, command.Args...)
	cmd.Env = append(environWithout("HELM_", "KUBECONFIG=", "KUBERNETES_", "NODE_NAME=", "POD_"),
		"KUBECONFIG="+kubeconfig, "KUBERNETES_NAMESPACE="+e.Namespace, "GORACE=atexit_sleep_ms=0")
	cmd.Env = append(cmd.Env, command.Env...)
	if command.Stdin != "" {
		cmd.Stdin = strings.NewReader(command.Stdin)
	}
	return cmd
}

func (e *Env) checkForRace(command Command, log string) {
	e.t.Helper()
	if start := strings.Index(log, "WARNING: DATA RACE"); start >= 0 {
		e.t.Errorf("%v has a data race:\n%.8000s", command.Args, log[start:])
	}
}
