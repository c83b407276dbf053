// Package source says what a source of features is. Each one is a package below this one.
//
// A source only reads and names things. Time limits, last good values and the checking of labels are the detector's job.
package source

import (
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
)

// Source is a group of features that is turned on and off as one.
type Source struct {
	Name     string
	Features []Feature
	// Labels, if set, returns labels that need no feature, and so no feature source.
	Labels func() map[string]string
	// OnlyByName keeps the source out of "all".
	OnlyByName bool
	// Warnings describe options that have no effect.
	Warnings []string
	// Seed, if set, is shown the features of an earlier report from this boot, before the first pass.
	Seed func(earlier map[string]Value)
}

// Feature is the unit that is present, absent or unknown.
type Feature struct {
	// Name is the part after "<source>.".
	Name string
	// Read returns the zero Value for an absent feature, and an error whenever it cannot tell.
	// It runs beside other reads, and beside an earlier call of itself that hangs.
	Read func(host hostfs.FS) (Value, error)
	// Labels, if set, returns the labels for a value. A name without "/" gets the default prefix and "<source>-".
	Labels func(Value) map[string]string
	// FixedAtBoot marks a feature that cannot go away while the kernel runs, even if its file does.
	FixedAtBoot bool
}

// Value is the content of a feature. A nil field means that the feature is not of that type.
// Nobody changes a value once Read has returned it, so a source may return the same one again.
type Value struct {
	Flags      map[string]nfd.Nil
	Attributes map[string]string
	Instances  []nfd.InstanceFeature
}

// Present is false for the zero Value. An empty feature is present.
func (v Value) Present() bool {
	return v.Flags != nil || v.Attributes != nil || v.Instances != nil
}

// Attributes makes a Read function for an attribute feature. The feature is absent if read returns nil.
func Attributes(read func(host hostfs.Probe) map[string]string) func(hostfs.FS) (Value, error) {
	return func(host hostfs.FS) (Value, error) {
		probe := host.Probe()
		attributes := read(probe)
		return Value{Attributes: attributes}, probe.Err()
	}
}

// LabelAttributes makes a Labels function that gives prefix+name for each of the named attributes that exists.
func LabelAttributes(prefix string, names ...string) func(Value) map[string]string {
	return func(value Value) map[string]string {
		labels := map[string]string{}
		for _, name := range names {
			if attribute, found := value.Attributes[name]; found {
				labels[prefix+name] = attribute
			}
		}
		return labels
	}
}
