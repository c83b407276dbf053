package network

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
)

// Config holds the options under sources.network. Patterns are those of path.Match.
type Config struct {
	// ExcludePodInterfaces leaves out the interfaces that come and go with pods.
	ExcludePodInterfaces bool `json:"excludePodInterfaces"`
	// ExcludeInterfaces lists patterns of more names to leave out.
	ExcludeInterfaces []string `json:"excludeInterfaces"`
	// IncludeInterfaces lists patterns of names to report, whatever the other two options say.
	IncludeInterfaces []string `json:"includeInterfaces"`
}

// DefaultConfig returns the default options.
func DefaultConfig() Config { return Config{ExcludePodInterfaces: true} }

func (c Config) warnings() []string {
	var warnings []string
	check := func(key string, patterns []string) {
		for _, pattern := range patterns {
			if _, err := path.Match(pattern, ""); err != nil {
				warnings = append(warnings, fmt.Sprintf("sources.network.%s: %q is ignored: %v", key, pattern, err))
			}
		}
	}
	check("excludeInterfaces", c.ExcludeInterfaces)
	check("includeInterfaces", c.IncludeInterfaces)
	return warnings
}

func (c Config) reports(name string, link hostfs.Probe, isForPod func(string, hostfs.Probe) bool) bool {
	if matches(name, c.IncludeInterfaces...) {
		return true
	}
	return !matches(name, c.ExcludeInterfaces...) && (!c.ExcludePodInterfaces || !isForPod(name, link))
}

func matches(name string, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// isVirtualFunction finds the SR-IOV interfaces that leave the host whenever a pod takes one.
func isVirtualFunction(_ string, link hostfs.Probe) bool { return link.Exists("device/physfn") }

// leadsToPod goes by the kind of a virtual link, because every network plug-in has names of its own.
func leadsToPod(name string, link hostfs.Probe) bool {
	// Sysfs does not tell a pod's traffic shaper from a dummy link, or the VLAN of an AWS branch interface from any other.
	if matches(name, "bwp*", "ifb*", "vlan.eth.*") {
		return true
	}
	link = link.Ignoring(syscall.EINVAL)
	uevent, registered := link.Value("uevent")
	// VLANs, bonds, bridges and overlays name their type. Veth, netkit and tap do not.
	if !registered || strings.Contains(uevent, "DEVTYPE=") {
		return false
	}
	const ethernet, tapFlag = "1", 0x2
	if kind, found := link.Value("type"); kind != ethernet {
		return !found // It is half made or half removed, which is how a pass meets a pod that starts or stops.
	}
	if text, found := link.Value("tun_flags"); found {
		flags, _ := strconv.ParseUint(text, 0, 32)
		return flags&tapFlag != 0
	}
	return hasPeer(name, link) && !isStacked(link)
}

func hasPeer(name string, link hostfs.Probe) bool {
	// In its own namespace a peer can have the link's own index. The speed that every veth claims still shows it.
	speed, _ := link.Value("speed")
	own, _ := link.Value("ifindex")
	other, found := link.Value("iflink")
	if other == "0" { // A tunnel, or one end of a pair that is being made or removed.
		return !matches(name, "*gre*", "*erspan*")
	}
	return !found || other != own || speed == "10000"
}

// isStacked finds a link that is built on others of the host, such as a macvlan or a team.
func isStacked(link hostfs.Probe) bool {
	entries, _ := link.List(".")
	return slices.ContainsFunc(entries, func(entry string) bool { return strings.HasPrefix(entry, "lower_") })
}
