// Package pci detects the devices on the PCI bus.
package pci

import (
	"fmt"
	"regexp"
	"strings"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/worker/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/worker/internal/source"
)

const devicesDir = "/sys/bus/pci/devices"

// Config holds the options under sources.pci.
type Config = source.DeviceConfig

// DefaultConfig returns the default options, which label display controllers, co-processors and accelerators.
func DefaultConfig() Config {
	return Config{DeviceClassWhitelist: []string{"03", "0b40", "12"}, DeviceLabelFields: []string{"class", "vendor"}}
}

// idFields returns the attributes that every device has, in the order in which they appear in a label.
func idFields() []string {
	return []string{"class", "vendor", "device", "subsystem_vendor", "subsystem_device"}
}

// New returns the pci source.
func New(cfg Config) source.Source {
	cfg, warnings := cfg.Normalize("pci", idFields(), DefaultConfig().DeviceLabelFields)
	return source.Source{Name: "pci", Warnings: warnings, Features: []source.Feature{{
		Name: "device", Read: readDevices,
		Labels: func(value source.Value) map[string]string { return labelDevices(cfg, value.Instances) },
	}}}
}

func labelDevices(cfg Config, devices []nfd.InstanceFeature) map[string]string {
	labels := map[string]string{}
	for _, device := range devices {
		id, labelled := cfg.LabelID(device.Attributes)
		if !labelled {
			continue
		}
		labels[id+".present"] = "true"
		if _, found := device.Attributes["sriov_totalvfs"]; found {
			labels[id+".sriov.capable"] = "true"
		}
	}
	return labels
}

func readDevices(host hostfs.FS) (source.Value, error) {
	probe := host.Probe()
	bus, err := host.Dir(devicesDir)
	if !probe.Found(err) {
		return source.Value{}, probe.Err()
	}
	probe = bus.Probe()
	addresses, found := probe.List(".")
	if !found {
		return source.Value{}, probe.Err()
	}
	// The listing decides what exists, because ghw answers a fault with a shorter inventory.
	known := inventory(host, bus, addresses)
	devices := make([]nfd.InstanceFeature, 0, len(addresses))
	for _, address := range addresses {
		dir, found := probe.Dir(address)
		if !found {
			continue // It has just been removed.
		}
		attributes := known[address]
		if attributes == nil {
			attributes = readIDs(dir, address)
		}
		if attributes != nil {
			addDetails(attributes, dir)
			devices = append(devices, nfd.InstanceFeature{Attributes: attributes})
		}
	}
	return source.Value{Instances: devices}, probe.Err()
}

// hexID takes the first four digits, which for a class leaves out the programming interface.
var hexID = regexp.MustCompile(`^(?:0x)?([0-9a-fA-F]{4})[0-9a-fA-F]*$`)

// readIDs returns nil for a device that lacks one.
func readIDs(device hostfs.Probe, address string) map[string]string {
	attributes := map[string]string{}
	for _, field := range idFields() {
		text, found := device.Value(field)
		if !found {
			return nil
		}
		match := hexID.FindStringSubmatch(text)
		if match == nil {
			device.Found(fmt.Errorf("%s/%s/%s holds %.40q, which is no PCI ID", devicesDir, address, field, text))
			return nil
		}
		attributes[field] = strings.ToLower(match[1])
	}
	return attributes
}

func addDetails(attributes map[string]string, device hostfs.Probe) {
	device.Copy(attributes, "sriov_totalvfs", "iommu_group/type", "iommu/intel-iommu/version")
	if node, found := device.Value("numa_node"); found && node != "-1" {
		attributes["numa_node"] = node
	}
	if driver, found := device.LinkName("driver"); found {
		attributes["driver"] = driver
	}
}
