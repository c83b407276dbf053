package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/holdfast-k8s/holdfast/test/internal/child"
)

// Daemon is a holdfast process. It is killed when the test ends, and its log is shown if that failed.
type Daemon struct {
	// URL is where it serves health and metrics.
	URL string

	env     *Env
	name    string
	logFile string
	process *child.Process
}

// Start starts a daemon, adding -port with a free port unless it is Foreign. It does not wait for it to be ready.
func (e *Env) Start(command Command) *Daemon {
	e.t.Helper()
	port, release, err := reservePort()
	e.Must(err)
	e.t.Cleanup(release)
	log, err := os.CreateTemp(e.Dir, "daemon-*.log")
	e.Must(err)
	e.Must(log.Close())

	d := &Daemon{URL: loopbackURL("http", port), env: e, name: fmt.Sprint(command.Args), logFile: log.Name()}
	if !command.Foreign {
		command.Args = append(slices.Clone(command.Args), "-bind-address", "127.0.0.1", "-port", strconv.Itoa(port))
	}
	d.process, err = startLogged(e.prepare(command), d.logFile)
	e.Must(err)
	e.t.Cleanup(func() {
		d.Kill()
		e.checkForRace(command, d.Log())
		if e.t.Failed() {
			e.t.Logf("log of %s:\n%s", d.name, logTail(d.logFile, 100))
		}
	})
	return d
}

// WaitReady waits until /readyz answers 200, and returns the daemon.
func (d *Daemon) WaitReady() *Daemon {
	d.env.t.Helper()
	d.env.wait(d.name+" to be ready", whileRunning(d.process, func(ctx context.Context) error {
		_, err := httpGet(ctx, d.URL+"/readyz")
		return err
	}))
	return d
}

// Get returns the body served at a path such as "/healthz", and an error unless the status is 200.
func (d *Daemon) Get(path string) (string, error) {
	ctx, cancel := context.WithTimeout(d.env.Ctx, Timeout)
	defer cancel()
	return httpGet(ctx, d.URL+path)
}

// Metrics scrapes /metrics.
func (d *Daemon) Metrics() Metrics {
	d.env.t.Helper()
	body, err := d.Get("/metrics")
	d.env.Must(err)
	metrics, err := parseMetrics(body)
	d.env.Must(err)
	return metrics
}

// Log returns all that the daemon has written to standard output and error.
func (d *Daemon) Log() string {
	d.env.t.Helper()
	data, err := os.ReadFile(d.logFile)
	d.env.Must(err)
	return string(data)
}

// WaitForLog waits for a log line that contains text, and returns the first.
func (d *Daemon) WaitForLog(text string) (line string) {
	d.env.t.Helper()
	d.env.wait(fmt.Sprintf("%s to log %q", d.name, text), whileRunning(d.process, func(context.Context) error {
		for line = range strings.Lines(d.Log()) {
			if strings.Contains(line, text) {
				return nil
			}
		}
		return errors.New("no such line")
	}))
	return strings.TrimSuffix(line, "\n")
}

// PID returns the process ID.
func (d *Daemon) PID() int { return d.process.PID() }

// Running tells whether the process is still there.
func (d *Daemon) Running() bool { return !d.process.Exited() }

// Signal sends a signal. It fails the test if the daemon has exited.
func (d *Daemon) Signal(signal os.Signal) {
	d.env.t.Helper()
	if err := d.process.Signal(signal); err != nil {
		d.env.t.Fatalf("signal %s: %v", d.name, err)
	}
}

// Stop sends SIGTERM and returns the exit code.
func (d *Daemon) Stop() int {
	d.env.t.Helper()
	d.Signal(syscall.SIGTERM)
	return d.Wait()
}

// Wait waits for the daemon to exit and returns its exit code, or -1 if a signal ended it.
func (d *Daemon) Wait() int {
	d.env.t.Helper()
	select {
	case <-d.process.Done():
	case <-time.After(Timeout):
		d.env.t.Fatalf("%s did not exit within %v", d.name, Timeout)
	}
	return d.process.ExitCode()
}

// Kill sends SIGKILL and waits until the process is gone.
func (d *Daemon) Kill() { d.process.Kill() }
