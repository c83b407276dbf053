// Package fake makes up features and labels, for trying out rules and clusters.
package fake

import (
	"maps"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/worker/internal/source"
)

// Config holds the options under sources.fake. Its maps, and each instance by its position, add to the defaults.
type Config struct {
	Labels            map[string]string   `json:"labels"`
	FlagFeatures      []string            `json:"flagFeatures"`
	AttributeFeatures map[string]string   `json:"attributeFeatures"`
	InstanceFeatures  []map[string]string `json:"instanceFeatures"`
}

// DefaultConfig returns the default options.
func DefaultConfig() Config {
	return Config{
		Labels:            map[string]string{"fakefeature1": "true", "fakefeature2": "true", "fakefeature3": "true"},
		FlagFeatures:      []string{"flag_1", "flag_2", "flag_3"},
		AttributeFeatures: map[string]string{"attr_1": "true", "attr_2": "false", "attr_3": "10"},
		InstanceFeatures: []map[string]string{
			{"name": "instance_1", "attr_1": "true", "attr_2": "false", "attr_3": "10", "attr_4": "foobar"},
			{"name": "instance_2", "attr_1": "true", "attr_2": "true", "attr_3": "100"},
			{"name": "instance_3"},
		},
	}
}

// New returns the fake source.
func New(cfg Config) source.Source {
	merged := DefaultConfig()
	maps.Copy(merged.Labels, cfg.Labels)
	maps.Copy(merged.AttributeFeatures, cfg.AttributeFeatures)
	flags := map[string]nfd.Nil{}
	for _, name := range cfg.FlagFeatures {
		flags[name] = nfd.Nil{}
	}
	instances := make([]nfd.InstanceFeature, len(cfg.InstanceFeatures))
	for i, configured := range cfg.InstanceFeatures {
		instances[i].Attributes = map[string]string{}
		if i < len(merged.InstanceFeatures) {
			instances[i].Attributes = merged.InstanceFeatures[i]
		}
		maps.Copy(instances[i].Attributes, configured)
	}
	return source.Source{
		Name: "fake", OnlyByName: true,
		Labels: func() map[string]string { return merged.Labels },
		Features: []source.Feature{
			constant("flag", source.Value{Flags: flags}),
			constant("attribute", source.Value{Attributes: merged.AttributeFeatures}),
			constant("instance", source.Value{Instances: instances}),
		},
	}
}

func constant(name string, value source.Value) source.Feature {
	return source.Feature{Name: name, Read: func(hostfs.FS) (source.Value, error) { return value, nil }}
}
