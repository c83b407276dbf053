// Package system detects the operating system and the machine's identity.
package system

import (
	"github.com/holdfast-k8s/holdfast/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/worker/internal/source"
)

// New returns the system source for the node of that name.
func New(nodeName string) source.Source {
	return source.Source{Name: "system", Features: []source.Feature{
		{Name: "name", Read: source.Attributes(func(hostfs.Probe) map[string]string {
			return map[string]string{"nodename": nodeName}
		})},
		{
			Name: "osrelease", Read: readOSRelease,
			Labels: source.LabelAttributes("os_release.", "ID", "VERSION_ID", "VERSION_ID.major", "VERSION_ID.minor"),
		},
		{Name: "dmiid", Read: source.Attributes(readDMI), FixedAtBoot: true},
		{Name: "cgroup", Read: source.Attributes(readCgroup)},
	}}
}

// readDMI does without ghw, which gives "unknown" for a missing file and for a fault alike.
func readDMI(host hostfs.Probe) map[string]string {
	attributes := map[string]string{}
	if dmi, found := host.Dir("/sys/devices/virtual/dmi/id"); found {
		dmi.Copy(attributes,
			"bios_date", "bios_vendor", "bios_version",
			"board_asset_tag", "board_name", "board_vendor", "board_version",
			"chassis_asset_tag", "chassis_type", "chassis_vendor", "chassis_version",
			"product_family", "product_name", "product_sku", "product_version", "sys_vendor")
	}
	if len(attributes) == 0 {
		return nil
	}
	return attributes
}

// readCgroup counts the hybrid layout as version 1, as the kubelet does.
func readCgroup(host hostfs.Probe) map[string]string {
	switch {
	case host.Exists("/sys/fs/cgroup/cgroup.controllers"):
		return map[string]string{"version": "2"}
	case host.Exists("/sys/fs/cgroup/cpu"), host.Exists("/sys/fs/cgroup/cpuset"), host.Exists("/sys/fs/cgroup/memory"):
		return map[string]string{"version": "1"}
	}
	return nil
}
