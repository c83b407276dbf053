// Package pci detects the devices on the PCI bus.
package pci

import (
	"fmt"
	"regexp"
	"strings"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/worker/internal/source"
	"github.com/holdfast-k8s/holdfast/worker/internal/source/devices"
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
		Name: "device", Read: devices.Feature(devicesDir, newDecoder().describe),
		Labels: func(value source.Value) map[string]string { return labelDevices(cfg, value.Instances) },
	}}}
}

func labelDevices(cfg Config, instances []nfd.InstanceFeature) map[string]string {
	labels := map[string]string{}
	for _, device := range instances {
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

func (d decoder) describe(address string, device hostfs.Probe) map[string]string {
	// One file has all the IDs, so this takes a fifth of the reads.
	modalias, _ := device.Value("modalias")
	attributes := d.decode(address, modalias)
	if attributes == nil {
		attributes = readIDs(device, address)
	}
	if attributes != nil {
		addDetails(attributes, device)
	}
	return attributes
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
