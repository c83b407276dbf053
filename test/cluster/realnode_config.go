package cluster

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// The addresses are from the ranges set aside for documentation.
const (
	nodeIP       = "192.0.2.1"
	apiServiceIP = "198.51.100.1"
	podRange     = "203.0.113.0/24"
)

const (
	containerdSocket     = "/run/containerd/containerd.sock"
	containerdConfigFile = "containerd.toml"
	kubeletConfigFile    = "kubelet.yaml"
	kubeletDropInDir     = "kubelet.d"
	kubeletDropInFile    = kubeletDropInDir + "/test.conf"
)

const containerdConfig = `version = 2
root = %q
# It would create /opt/containerd.
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = %q
  restrict_oom_score_adj = true
  # It would load a profile into the host's kernel.
  disable_apparmor = true
  cni = { bin_dir = %q, conf_dir = %q }
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
  runtime_type = "io.containerd.runc.v2"
  options = { BinaryName = %q }
`

// A point-to-point link is up sooner than a port of a bridge.
const networkConfig = `{"cniVersion": "1.0.0", "name": "pods", "plugins": [{
  "type": "ptp",
  "ipam": {"type": "host-local", "subnet": "` + podRange + `", "routes": [{"dst": "0.0.0.0/0"}]}
}]}`

const kubeletConfigHead = `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
`

const kubeletConfig = kubeletConfigHead + `# Nothing outside the run's network namespace can connect.
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
containerRuntimeEndpoint: unix://` + containerdSocket + `
resolvConf: ""
# Nothing answers there, but without it every pod gets a warning.
clusterDNS: [` + nodeIP + `]

# Leave the host alone, and take it as it is.
cgroupRoot: /%s
enforceNodeAllocatable: []
makeIPTablesUtilChains: false
oomScoreAdj: 0
volumePluginDir: /var/lib/kubelet/volume-plugins
failCgroupV1: false
failSwapOn: false
evictionHard: {nodefs.available: 1Mi, imagefs.available: 1Mi}
imageGCHighThresholdPercent: 100
localStorageCapacityIsolation: false

# Be quick. The frequencies decide when extended resources and ConfigMap edits take effect.
kubeAPIQPS: 500
kubeAPIBurst: 1000
nodeStatusUpdateFrequency: 1s
nodeStatusReportFrequency: 1h
syncFrequency: 3s
`

const kernelConfig = `CONFIG_X86=y
CONFIG_NO_HZ=y
CONFIG_INTEL_IOMMU=y
`

func (c *Cluster) writeNodeFiles(ctx context.Context) error {
	runc, err := c.store.Runc(ctx)
	if err != nil {
		return err
	}
	release, err := os.ReadFile("/proc/sys/kernel/osrelease")
	if err != nil {
		return err
	}
	return writeFiles(map[string]string{
		c.nodePath(containerdConfigFile): fmt.Sprintf(containerdConfig,
			c.nodePath("containerd"), PauseImage, findNetworkPlugins(), c.nodePath("cni"), runc),
		c.nodePath(kubeletDropInFile):                        kubeletConfigHead,
		c.nodePath("cni/pods.conflist"):                      networkConfig,
		c.nodePath(kubeletConfigFile):                        fmt.Sprintf(kubeletConfig, c.options.podCgroup),
		"/boot/config-" + strings.TrimSpace(string(release)): kernelConfig,
	})
}

func writeFiles(contents map[string]string) error {
	for path, content := range contents {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}
