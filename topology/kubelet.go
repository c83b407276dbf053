package topology

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"k8s.io/utils/ptr"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/topology/internal/kubelet"
)

const (
	hostStateDir = "/var/lib/kubelet"
	// These are in the state directory. The certificate is the one that a kubelet makes when nobody gives it one.
	socketFile      = "pod-resources/kubelet.sock"
	certificateFile = "pki/kubelet.crt"
)

// kubeletAccess is a KubeletConfig with its defaults filled in.
type kubeletAccess struct {
	socket kubelet.Socket
	config kubelet.ConfigSource
	// folders have the checkpoints of the CPU, memory and device managers.
	folders []string
}

func (c KubeletConfig) resolve(host hostfs.FS, env Environment) (access kubeletAccess, err error) {
	if c.ConfigURI == "" && env.NodeAddress == "" {
		return access, errors.New("NODE_ADDRESS is not set: it is where the kubelet serves its config; or pass -kubelet-config-uri")
	}
	access.socket.Path = cmp.Or(c.Socket, filepath.Join(host.Locate(hostStateDir), socketFile))
	access.config = kubelet.ConfigSource{TokenFile: c.TokenFile, Trust: kubelet.Trust{Insecure: c.InsecureTLS, NodeName: env.NodeName}}
	if access.config.URI, err = parseConfigURI(cmp.Or(c.ConfigURI, "https://"+net.JoinHostPort(env.NodeAddress, "10250")+"/configz")); err != nil {
		return access, err
	}
	trust := &access.config.Trust
	if dir := ptr.Deref(c.StateDir, host.Locate(hostStateDir)); dir != "" {
		access.folders = []string{dir, filepath.Join(dir, "device-plugins")}
		access.socket.Renewed = filepath.Join(dir, socketFile)
		trust.Files = []string{filepath.Join(dir, certificateFile)}
	}
	if c.AuthorityFile != "" {
		trust.Files = []string{c.AuthorityFile}
		return access, checkAuthorities(c.AuthorityFile)
	}
	if env.Cluster != nil {
		trust.Authorities, trust.Files = env.Cluster.CAData, append(trust.Files, env.Cluster.CAFile)
	}
	return access, nil
}

func checkAuthorities(file string) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return fmt.Errorf("-kubelet-certificate-authority: %w", err)
	}
	if !x509.NewCertPool().AppendCertsFromPEM(text) {
		return fmt.Errorf("-kubelet-certificate-authority: %s has no certificate in PEM form", file)
	}
	return nil
}
