// Package network detects network interfaces and RDMA devices.
package network

import (
	"strconv"
	"syscall"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/worker/internal/source"
	"github.com/holdfast-k8s/holdfast/worker/internal/source/devices"
)

const interfacesDir = "/sys/class/net"

// New returns the network source.
func New(cfg Config) source.Source {
	return source.Source{Name: "network", Warnings: cfg.warnings(), Features: []source.Feature{
		{Name: "device", Read: devices.Feature(interfacesDir, cfg.describePhysical), Labels: labelSRIOV},
		{Name: "virtual", Read: devices.Feature(interfacesDir, cfg.describeVirtual)},
		{Name: "rdma", Read: devices.OrEmpty(devices.Feature("/sys/class/infiniband", describeRDMA))},
	}}
}

func (c Config) describePhysical(name string, link hostfs.Probe) map[string]string {
	if !link.Exists("device") || !c.reports(name, link, isVirtualFunction) {
		return nil
	}
	attributes := describeLink(name, link)
	for _, file := range []string{"sriov_numvfs", "sriov_totalvfs"} {
		if value, found := link.Value("device/" + file); found {
			attributes[file] = value
		}
	}
	return attributes
}

func (c Config) describeVirtual(name string, link hostfs.Probe) map[string]string {
	if link.Exists("device") || !c.reports(name, link, leadsToPod) {
		return nil
	}
	return describeLink(name, link)
}

func describeLink(name string, link hostfs.Probe) map[string]string {
	// The kernel answers EINVAL for the speed of a link that is down, and for anything of one that is being removed.
	return devices.Named(name, link.Ignoring(syscall.EINVAL), "operstate", "speed", "mtu")
}

func describeRDMA(name string, device hostfs.Probe) map[string]string {
	return devices.Named(name, device, "node_type")
}

func labelSRIOV(value source.Value) map[string]string {
	labels := map[string]string{}
	for _, device := range value.Instances {
		for attribute, label := range map[string]string{"sriov_totalvfs": "sriov.capable", "sriov_numvfs": "sriov.configured"} {
			if count, _ := strconv.Atoi(device.Attributes[attribute]); count > 0 {
				labels[label] = "true"
			}
		}
	}
	return labels
}
