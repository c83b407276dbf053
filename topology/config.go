package topology

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
)

// everyone stands for all nodes in ExcludeList, and for all namespaces in WatchNamespace.
const everyone = "*"

// Config is what the updater can be told. Only ExcludeList is in its config file.
type Config struct {
	// ExcludeList has, by the name of a node or "*", the resources to leave out.
	ExcludeList map[string][]string `json:"excludeList"`

	// SleepInterval is the time between scans. Zero leaves only those after a change in the kubelet's state.
	SleepInterval time.Duration `json:"-"`
	// WatchNamespace is the namespace whose pods count, or "*".
	WatchNamespace  string `json:"-"`
	PodsFingerprint bool   `json:"-"`
	// NoPublish stops all requests to the cluster.
	NoPublish bool          `json:"-"`
	Kubelet   KubeletConfig `json:"-"`
}

// KubeletConfig says how to reach the kubelet.
type KubeletConfig struct {
	// StateDir is watched for changes, unless it is empty. By default it is the host's /var/lib/kubelet.
	StateDir *string
	// Socket is that of the pod-resources API. By default it is in the host's /var/lib/kubelet.
	Socket string
	// ConfigURI has the scheme file or https. By default it is /configz at the node's address.
	ConfigURI string
	// TokenFile, if set, has the token for https.
	TokenFile string
	// AuthorityFile, if set, has the only certificates that may sign the kubelet's.
	AuthorityFile string
	// InsecureTLS accepts any certificate.
	InsecureTLS bool
}

// DefaultConfig returns the settings that apply without flags.
func DefaultConfig() Config {
	return Config{
		SleepInterval: time.Minute, WatchNamespace: everyone, PodsFingerprint: true,
		Kubelet: KubeletConfig{TokenFile: "/var/run/secrets/kubernetes.io/serviceaccount/token"},
	}
}

// Validate names the flag of a setting that cannot work.
func (c Config) Validate() error {
	switch {
	case c.SleepInterval < 0:
		return fmt.Errorf("-sleep-interval is %s, and cannot be negative (0 turns the timer off)", c.SleepInterval)
	case c.WatchNamespace != everyone && len(validation.IsDNS1123Label(c.WatchNamespace)) > 0:
		return fmt.Errorf("-watch-namespace is %q, and must be one namespace or *", c.WatchNamespace)
	case c.Kubelet.InsecureTLS && c.Kubelet.AuthorityFile != "":
		return errors.New("-kubelet-insecure-tls and -kubelet-certificate-authority exclude each other")
	case c.Kubelet.ConfigURI != "":
		_, err := parseConfigURI(c.Kubelet.ConfigURI)
		return err
	}
	return nil
}

// zonedResource is the name of what a kubelet can hand out by NUMA node.
var zonedResource = regexp.MustCompile(`^(cpu|memory|hugepages-\d+[KMGT]i|[^/*]+/[^/*]+)$`)

// idleExclusions describes the entries of ExcludeList that can never apply.
func (c Config) idleExclusions() (doubts []string) {
	for _, node := range slices.Sorted(maps.Keys(c.ExcludeList)) {
		if node != everyone && len(validation.IsDNS1123Subdomain(node)) > 0 {
			doubts = append(doubts, fmt.Sprintf("excludeList: %q is neither a node's name nor *, and is ignored", node))
		}
		for _, name := range c.ExcludeList[node] {
			if !zonedResource.MatchString(name) {
				doubts = append(doubts, fmt.Sprintf("excludeList.%s: %q is not a name like cpu, memory, hugepages-2Mi or example.com/nic, and is ignored", node, name))
			}
		}
	}
	return doubts
}

func parseConfigURI(text string) (*url.URL, error) {
	uri, err := url.Parse(text)
	if err == nil && (uri.Scheme == "https" && uri.Host != "" || uri.Scheme == "file" && uri.Host == "" && uri.Path != "") {
		return uri, nil
	}
	return nil, fmt.Errorf("-kubelet-config-uri is %q, and must be https://HOST:PORT/configz or file:///PATH", text)
}
