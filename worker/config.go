package worker

import (
	"time"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/config"
	"github.com/holdfast-k8s/holdfast/worker/internal/source/cpu"
	"github.com/holdfast-k8s/holdfast/worker/internal/source/custom"
	"github.com/holdfast-k8s/holdfast/worker/internal/source/fake"
	"github.com/holdfast-k8s/holdfast/worker/internal/source/kernel"
	"github.com/holdfast-k8s/holdfast/worker/internal/source/network"
	"github.com/holdfast-k8s/holdfast/worker/internal/source/pci"
	"github.com/holdfast-k8s/holdfast/worker/internal/source/usb"
)

// Config is the worker's config file.
type Config struct {
	Core    CoreConfig    `json:"core"`
	Sources SourcesConfig `json:"sources"`
}

// CoreConfig holds the settings that belong to no single source.
type CoreConfig struct {
	// SleepInterval is the time between passes. Zero or less turns the periodic pass off.
	SleepInterval config.Duration `json:"sleepInterval"`
	// FeatureSources selects the sources that are read, left to right: "all", "name" or "-name".
	FeatureSources []string `json:"featureSources"`
	// LabelSources selects, in the same way, the sources whose features become labels.
	LabelSources []string `json:"labelSources"`
	// Sources is the deprecated name of LabelSources.
	Sources []string `json:"sources"`
	// LabelWhiteList keeps only the labels whose name, without its prefix, matches.
	LabelWhiteList config.Regexp `json:"labelWhiteList"`
	// NoPublish stops all writes to the cluster.
	NoPublish bool `json:"noPublish"`
	// NoPublishFeatures lists features, or prefixes ending in "*", that make labels but stay out of the report.
	NoPublishFeatures []string `json:"noPublishFeatures"`
	// OwnerRefs is the ownership policy of the NodeFeature.
	OwnerRefs api.Ownership `json:"ownerRefs"`
	// NoOwnerRefs is the deprecated way to choose the policy "none". It wins over OwnerRefs.
	NoOwnerRefs bool `json:"noOwnerRefs"`
	// ShareFeatures makes the report refer to a FeatureSet for the kernel config, while there is one.
	ShareFeatures bool `json:"shareFeatures"`
	// Klog holds klog's flags, named in camelCase.
	Klog map[string]string `json:"klog"`
}

// SourcesConfig holds the options of each source that has any.
type SourcesConfig struct {
	CPU     cpu.Config     `json:"cpu"`
	Custom  custom.Config  `json:"custom"`
	Fake    fake.Config    `json:"fake"`
	Kernel  kernel.Config  `json:"kernel"`
	Local   LocalConfig    `json:"local"`
	Network network.Config `json:"network"`
	PCI     pci.Config     `json:"pci"`
	USB     usb.Config     `json:"usb"`
}

// LocalConfig is empty: the local source has no options any more.
type LocalConfig struct{}

// RetiredKeys tells the config loader what to say of keys that NFD once had.
func (LocalConfig) RetiredKeys() map[string]string {
	return map[string]string{"hooksEnabled": "hooks are never run: have the program write its output to a file in features.d"}
}

// DefaultConfig returns the settings that apply without a config file.
func DefaultConfig() Config {
	return Config{
		Core: CoreConfig{
			SleepInterval:  config.Duration{Duration: time.Minute},
			FeatureSources: []string{"all"},
			LabelSources:   []string{"all"},
		},
		Sources: SourcesConfig{
			CPU:     cpu.DefaultConfig(),
			Fake:    fake.DefaultConfig(),
			Kernel:  kernel.DefaultConfig(),
			Network: network.DefaultConfig(),
			PCI:     pci.DefaultConfig(),
			USB:     usb.DefaultConfig(),
		},
	}
}
