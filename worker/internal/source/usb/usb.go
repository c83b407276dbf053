// Package usb detects the devices on the USB bus.
package usb

import (
	"maps"
	"strings"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/worker/internal/source"
	"github.com/holdfast-k8s/holdfast/worker/internal/source/devices"
)

// perInterface is the class of a device whose interfaces each have their own.
const perInterface = "00"

// Config holds the options under sources.usb.
type Config = source.DeviceConfig

// DefaultConfig returns the default options, which label cameras and the classes that accelerators use.
func DefaultConfig() Config {
	return Config{DeviceClassWhitelist: []string{"0e", "ef", "fe", "ff"}, DeviceLabelFields: []string{"class", "vendor", "device"}}
}

// New returns the usb source.
func New(cfg Config) source.Source {
	cfg, warnings := cfg.Normalize("usb", []string{"class", "vendor", "device", "serial"}, DefaultConfig().DeviceLabelFields)
	return source.Source{Name: "usb", Warnings: warnings, Features: []source.Feature{{
		Name: "device", Read: devices.OrEmpty(read),
		Labels: func(value source.Value) map[string]string {
			labels := map[string]string{}
			for _, device := range value.Instances {
				if id, labelled := cfg.LabelID(device.Attributes); labelled {
					labels[id+".present"] = "true"
				}
			}
			return labels
		},
	}}}
}

func read(host hostfs.FS) (source.Value, error) {
	probe := host.Probe()
	instances := hostfs.Collect(probe, "/sys/bus/usb/devices", describe)
	return source.Value{Instances: instances}, probe.Err()
}

func describe(_ string, device hostfs.Probe) []nfd.InstanceFeature {
	product, found := device.Value("idProduct")
	if !found {
		return nil // The bus lists interfaces too.
	}
	attributes := map[string]string{"device": product}
	attributes["class"], _ = device.Value("bDeviceClass")
	attributes["vendor"], _ = device.Value("idVendor")
	attributes["serial"], _ = device.Value("serial")
	maps.DeleteFunc(attributes, func(_, value string) bool { return value == "" })
	if attributes["class"] != perInterface {
		return []nfd.InstanceFeature{{Attributes: attributes}}
	}
	var interfaces []nfd.InstanceFeature
	entries, _ := device.List(".")
	for _, entry := range entries {
		if !strings.Contains(entry, ":") { // Interfaces are named PORT:CONFIGURATION.NUMBER.
			continue
		}
		if class, found := device.Value(entry + "/bInterfaceClass"); found {
			attributes["class"] = class
			interfaces = append(interfaces, nfd.InstanceFeature{Attributes: maps.Clone(attributes)})
		}
	}
	return interfaces
}
