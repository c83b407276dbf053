// Package programs finds, fetches or builds the programs that tests need, and caches them.
package programs

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/holdfast-k8s/holdfast/test/internal/child"
)

// KubernetesVersion is the release that is fetched when PATH has none.
const KubernetesVersion = "1.34.3"

// ReleaseURL is where the Kubernetes project publishes its releases.
const ReleaseURL = "https://dl.k8s.io/release"

// The Kubernetes programs of a control plane.
const (
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	Scheduler         = "kube-scheduler"
)

func kubernetesPrograms() []string { return []string{APIServer, ControllerManager, Scheduler} }

// Store is a cache of programs that several processes may use at once.
type Store struct {
	// Dir holds the cache.
	Dir string
	// ReleaseURL is where to download Kubernetes from.
	ReleaseURL string
	// Logf announces slow steps.
	Logf func(format string, args ...any)
}

// Default returns the store in the user's cache directory. It announces slow steps on standard error.
func Default() (Store, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return Store{}, err
	}
	logf := func(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
	return Store{Dir: filepath.Join(cache, "holdfast"), ReleaseURL: ReleaseURL, Logf: logf}, nil
}

// Kubernetes returns the path of each Kubernetes program: from PATH if all are there,
// else from conda-forge where micromamba or conda exists, else from the official release.
func (s Store) Kubernetes(ctx context.Context) (map[string]string, error) {
	paths := map[string]string{}
	for _, name := range kubernetesPrograms() {
		if path, err := exec.LookPath(name); err == nil {
			paths[name] = path
		}
	}
	if len(paths) == len(kubernetesPrograms()) {
		return paths, nil
	}
	dir, err := s.entry(ctx, "kubernetes-"+KubernetesVersion, func(dir string) error {
		return s.fetchKubernetes(ctx, dir, "kubernetes-server", kubernetesPrograms()...)
	})
	if err != nil {
		return nil, fmt.Errorf("get Kubernetes %s (or put %v on PATH): %w", KubernetesVersion, kubernetesPrograms(), err)
	}
	for _, name := range kubernetesPrograms() {
		paths[name] = filepath.Join(dir, "bin", name)
	}
	return paths, nil
}

// Etcd returns the path of the etcd that the Go module in moduleDir pins, building it if need be.
func (s Store) Etcd(ctx context.Context, moduleDir string) (string, error) {
	pins, err := os.ReadFile(filepath.Join(moduleDir, "go.mod"))
	if err != nil {
		return "", err
	}
	dir, err := s.entry(ctx, fmt.Sprintf("etcd-%.6x", sha256.Sum256(pins)), func(dir string) error {
		s.Logf("Building etcd into %s (first run only)", dir)
		build := exec.Command("go", "build", "-buildvcs=false", "-o", filepath.Join(dir, "etcd"), "go.etcd.io/etcd/server/v3")
		build.Dir = moduleDir
		build.Env = append(build.Environ(), "CGO_ENABLED=0", "GOFLAGS=-mod=readonly", "GOWORK=off")
		return child.Run(ctx, build)
	})
	if err != nil {
		return "", fmt.Errorf("build etcd: %w", err)
	}
	return filepath.Join(dir, "etcd"), nil
}

// entry returns a directory of the cache, having fill create it unless an earlier call succeeded.
func (s Store) entry(ctx context.Context, name string, fill func(dir string) error) (string, error) {
	if err := os.MkdirAll(s.Dir, 0o755); err != nil {
		return "", err
	}
	dir := filepath.Join(s.Dir, name)
	lock, err := os.Create(dir + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := waitForLock(ctx, lock); err != nil {
		return "", fmt.Errorf("lock %s: %w", lock.Name(), err)
	}
	complete := filepath.Join(dir, ".complete")
	if _, err := os.Stat(complete); err == nil {
		return dir, nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := fill(dir); err != nil {
		return "", err
	}
	return dir, os.WriteFile(complete, nil, 0o644)
}

func waitForLock(ctx context.Context, file *os.File) error {
	for {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}
