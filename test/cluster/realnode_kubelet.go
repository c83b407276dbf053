package cluster

import (
	"context"
	"errors"
	"os"
	"path/filepath"
)

// KubeletDir is the root directory of RealNode's kubelet.
const KubeletDir = "/var/lib/kubelet"

// StopKubelet kills RealNode's kubelet. Its pods run on.
func (e *Env) StopKubelet() { e.real.kubelet.kill() }

// StartKubelet starts it again, and waits until it answers.
func (e *Env) StartKubelet() {
	e.t.Helper()
	e.Must(e.startKubelet(e.Ctx))
}

func (c *Cluster) startKubelet(ctx context.Context) error {
	return c.real.kubelet.startAndWait(ctx, func(ctx context.Context) error {
		_, err := httpGet(ctx, "http://127.0.0.1:10248/healthz")
		return err
	})
}

// ConfigureKubelet restarts the kubelet with some YAML laid over its config, until the next [Cluster.Use].
// Call it before the test has pods.
func (e *Env) ConfigureKubelet(settings string) {
	e.t.Helper()
	e.StopKubelet()
	// A kubelet refuses the checkpoints of another policy.
	checkpoints, err := filepath.Glob(KubeletDir + "/*_manager_state")
	for _, file := range checkpoints {
		err = errors.Join(err, os.Remove(file))
	}
	e.Must(errors.Join(err, os.WriteFile(e.nodePath(kubeletDropInFile), []byte(kubeletConfigHead+settings), 0o644)))
	e.real.configured = settings != ""
	e.StartKubelet()
}
