// Package devices turns a directory of sysfs into an instance feature.
package devices

import (
	"slices"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/worker/internal/source"
)

// Describe returns the attributes of a device, or nil to leave it out.
type Describe func(name string, device hostfs.Probe) map[string]string

// Feature makes a Read function that gives an instance for each device in dir. Without dir, the feature is absent.
func Feature(dir string, describe Describe) func(hostfs.FS) (source.Value, error) {
	return func(host hostfs.FS) (source.Value, error) {
		probe := host.Probe()
		instances := hostfs.Collect(probe, dir, func(name string, device hostfs.Probe) []nfd.InstanceFeature {
			if attributes := describe(name, device); attributes != nil {
				return []nfd.InstanceFeature{{Attributes: attributes}}
			}
			return nil
		})
		return source.Value{Instances: instances}, probe.Err()
	}
}

// OrEmpty makes a feature empty where it would be absent.
func OrEmpty(read func(hostfs.FS) (source.Value, error)) func(hostfs.FS) (source.Value, error) {
	return func(host hostfs.FS) (source.Value, error) {
		value, err := read(host)
		if value.Instances == nil {
			value.Instances = []nfd.InstanceFeature{}
		}
		return value, err
	}
}

// Named describes a device by its name and those of the files that it has.
func Named(name string, device hostfs.Probe, files ...string) map[string]string {
	attributes := map[string]string{"name": name}
	device.Copy(attributes, files...)
	return attributes
}

// Any reports whether some instance has an attribute of that value.
func Any(value source.Value, attribute, want string) bool {
	return slices.ContainsFunc(value.Instances, func(i nfd.InstanceFeature) bool { return i.Attributes[attribute] == want })
}
