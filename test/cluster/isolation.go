package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/holdfast-k8s/holdfast/test/internal/child"
	"github.com/holdfast-k8s/holdfast/test/internal/sandbox"
)

// These tell a copy of the test binary which part it plays. Each holds the run's directory.
const (
	isolatedVariable = "HOLDFAST_ISOLATED_IN"
	janitorVariable  = "HOLDFAST_JANITOR_OF"
)

// MainWithKubelet is like [Main], for a cluster that also has [RealNode]. It runs the test binary
// again in namespaces that have no route out. Where that cannot be done, [Cluster.Use] skips
// each test, or fails it if HOLDFAST_REQUIRE_KUBELET is 1.
func MainWithKubelet(m interface{ Run() int }, shared **Cluster) int {
	var code int
	var err error
	switch {
	case os.Getenv(janitorVariable) != "":
		err = cleanUpAfter(os.Stdin, os.Getenv(janitorVariable))
	case os.Getenv(isolatedVariable) != "":
		if err = sandbox.Furnish(nodeIP, apiServiceIP); err == nil {
			code = runTests(m, shared, Options{podCgroup: filepath.Base(os.Getenv(isolatedVariable))})
		}
	default:
		code, err = runIsolated(context.Background())
	}
	if errors.Is(err, errNoKubelet) {
		*shared = &Cluster{unavailable: err}
		return m.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return code
}

func runIsolated(ctx context.Context) (code int, err error) {
	if err := checkHost(); err != nil {
		return 0, err
	}
	if err := fetchAhead(ctx); err != nil {
		return 0, err
	}
	dir, remove, err := newWorkDir(os.TempDir())
	if err != nil {
		return 0, err
	}
	defer remove()
	lifeline, finish, err := startJanitor(dir)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, finish()) }()

	cmd := selfCommand(isolatedVariable+"="+dir, "TMPDIR="+dir, "GOPROXY=off", "NO_PROXY=*")
	cmd.Stdout, cmd.ExtraFiles = os.Stdout, []*os.File{lifeline}
	sandbox.Isolate(cmd)
	tests, err := child.Start(cmd)
	if errors.Is(err, os.ErrPermission) {
		return 0, fmt.Errorf("%w: creating namespaces is not permitted", errNoKubelet)
	} else if err != nil {
		return 0, err
	}
	return tests.ExitCode(), nil
}

func selfCommand(env ...string) *exec.Cmd {
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Args[0] = os.Args[0]
	cmd.Env = append(os.Environ(), env...)
	cmd.Stderr = os.Stderr
	return cmd
}

// startJanitor starts the one process that survives a SIGKILL of this one. It removes the run's
// cgroups and files once every holder of lifeline is gone, and exits.
func startJanitor(dir string) (lifeline *os.File, finish func() error, err error) {
	watched, lifeline, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer watched.Close()
	cmd := selfCommand(janitorVariable+"="+dir, "GORACE=atexit_sleep_ms=0")
	cmd.Stdin, cmd.SysProcAttr = watched, &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, nil, errors.Join(err, lifeline.Close())
	}
	return lifeline, func() error { return errors.Join(lifeline.Close(), cmd.Wait()) }, nil
}

func cleanUpAfter(lifeline io.Reader, dir string) error {
	if isWorkDir, _ := filepath.Match(workDirPattern, filepath.Base(dir)); !isWorkDir {
		return fmt.Errorf("%s is not the directory of a run", dir)
	}
	if _, err := io.Copy(io.Discard, lifeline); err != nil {
		return err
	}
	return poll(context.Background(), func(context.Context) error { return removeWorkDir(dir) })
}
