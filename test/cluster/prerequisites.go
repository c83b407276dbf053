package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/holdfast-k8s/holdfast/test/internal/child"
	"github.com/holdfast-k8s/holdfast/test/internal/programs"
)

const requireKubeletVariable = "HOLDFAST_REQUIRE_KUBELET"

var errNoKubelet = errors.New("cannot run a real kubelet")

// checkHost looks for what the harness cannot fetch.
func checkHost() error {
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		return fmt.Errorf("%w: that takes root on Linux", errNoKubelet)
	}
	var missing []string
	for _, name := range []string{"containerd", "ctr", "buildah"} {
		if _, err := exec.LookPath(name); err != nil {
			missing = append(missing, name)
		}
	}
	if findNetworkPlugins() == "" {
		missing = append(missing, "the CNI plugins")
	}
	if len(missing) > 0 {
		return fmt.Errorf("%w: %q not found (on Debian: apt-get install containerd containernetworking-plugins buildah)", errNoKubelet, missing)
	}
	return nil
}

func findNetworkPlugins() string {
	for _, dir := range []string{"/usr/lib/cni", "/usr/libexec/cni", "/opt/cni/bin"} {
		if _, err := os.Stat(filepath.Join(dir, "ptp")); err == nil {
			return dir
		}
	}
	return ""
}

// fetchAhead fills the caches while there is still a network.
func fetchAhead(ctx context.Context) error {
	root, err := findCheckout()
	if err != nil {
		return err
	}
	store, err := programs.Default()
	if err != nil {
		return err
	}
	if _, err := store.Kubernetes(ctx); err != nil {
		return err
	}
	if _, err := store.Etcd(ctx, filepath.Join(root, etcdModule)); err != nil {
		return err
	}
	for _, fetch := range []func(context.Context) (string, error){store.Kubelet, store.Runc, store.Helm, store.Kubectl} {
		if _, err := fetch(ctx); err != nil {
			return err
		}
	}
	// Listing the binary's packages downloads their modules.
	return child.Run(ctx, exec.Command("go", "-C", root, "list", "-deps", "./cmd/holdfast"))
}

// refuse ends a test that asked for what could not be started here. It fails if the variable is 1, and else skips.
func refuse(t T, reason error, variable string) {
	t.Helper()
	if os.Getenv(variable) == "1" {
		t.Fatalf("%v, and %s=1 forbids skipping", reason, variable)
	}
	if skipper, ok := t.(interface{ Skip(...any) }); ok {
		skipper.Skip(reason)
	}
	t.Fatalf("%v", reason)
}
