package programs

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/holdfast-k8s/holdfast/test/internal/child"
)

const (
	helmVersion = "4.2.0"
	runcVersion = "1.4.1"
)

// Helm returns the path of the pinned Helm, or of the one that HOLDFAST_HELM names.
// It ignores PATH, because generated files must not depend on who made them.
func (s Store) Helm(ctx context.Context) (string, error) {
	if name := os.Getenv("HOLDFAST_HELM"); name != "" {
		path, err := exec.LookPath(name)
		if err != nil {
			return "", fmt.Errorf("HOLDFAST_HELM: %w", err)
		}
		return path, nil
	}
	return s.program(ctx, "helm", helmVersion, func(dir string) error {
		if conda := findConda(); conda != "" {
			return s.installWithConda(ctx, conda, dir, "kubernetes-helm="+helmVersion)
		}
		s.Logf("Building Helm %s into %s (first run only)", helmVersion, dir)
		install := exec.Command("go", "install", "helm.sh/helm/v4/cmd/helm@v"+helmVersion)
		install.Env = append(install.Environ(), "CGO_ENABLED=0", "GOFLAGS=-mod=readonly", "GOBIN="+filepath.Join(dir, "bin"))
		return child.Run(ctx, install)
	})
}

// Kubectl returns the path of kubectl: from PATH, else conda-forge, else the official release.
func (s Store) Kubectl(ctx context.Context) (string, error) {
	return s.kubernetesProgram(ctx, "kubectl", "kubernetes-client")
}

// Kubelet returns the path of the kubelet: from PATH, else conda-forge, else the official release.
func (s Store) Kubelet(ctx context.Context) (string, error) {
	return s.kubernetesProgram(ctx, "kubelet", "kubernetes-node")
}

// Runc returns the path of runc: from conda-forge where micromamba or conda exists, else from PATH.
func (s Store) Runc(ctx context.Context) (string, error) {
	conda := findConda()
	if conda == "" {
		return exec.LookPath("runc")
	}
	return s.program(ctx, "runc", runcVersion, func(dir string) error {
		return s.installWithConda(ctx, conda, dir, "runc="+runcVersion)
	})
}

func (s Store) kubernetesProgram(ctx context.Context, name, condaPackage string) (string, error) {
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	return s.program(ctx, name, KubernetesVersion, func(dir string) error {
		return s.fetchKubernetes(ctx, dir, condaPackage, name)
	})
}

// program returns the path of a cached program, which fill puts into dir/bin.
func (s Store) program(ctx context.Context, name, version string, fill func(dir string) error) (string, error) {
	dir, err := s.entry(ctx, name+"-"+version, fill)
	if err != nil {
		return "", fmt.Errorf("get %s %s: %w", name, version, err)
	}
	return filepath.Join(dir, "bin", name), nil
}
