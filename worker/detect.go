package worker

import (
	"context"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/worker/internal/detect"
	"github.com/holdfast-k8s/holdfast/worker/internal/source"
	"github.com/holdfast-k8s/holdfast/worker/internal/source/cpu"
	"github.com/holdfast-k8s/holdfast/worker/internal/source/custom"
	"github.com/holdfast-k8s/holdfast/worker/internal/source/fake"
	"github.com/holdfast-k8s/holdfast/worker/internal/source/kernel"
	"github.com/holdfast-k8s/holdfast/worker/internal/source/memory"
	"github.com/holdfast-k8s/holdfast/worker/internal/source/network"
	"github.com/holdfast-k8s/holdfast/worker/internal/source/pci"
	"github.com/holdfast-k8s/holdfast/worker/internal/source/storage"
	"github.com/holdfast-k8s/holdfast/worker/internal/source/system"
	"github.com/holdfast-k8s/holdfast/worker/internal/source/usb"
)

// Detection is what one look at a host found: Spec and Provenance as a worker would publish them,
// the cause for each label that was Dropped, and Warnings about settings and files.
type Detection = detect.Result

// Detect looks once at the host under hostRoot, or at this machine if that is empty. It needs no cluster.
func Detect(ctx context.Context, cfg Config, hostRoot, nodeName string) (Detection, error) {
	detector, err := newDetector(cfg, hostRoot, nodeName)
	if err != nil {
		return Detection{}, err
	}
	return detector.Pass(ctx), ctx.Err()
}

func newDetector(cfg Config, hostRoot, nodeName string) (*detect.Detector, error) {
	host, err := hostfs.New(hostRoot)
	if err != nil {
		return nil, err
	}
	if cfg.Core.Sources != nil {
		cfg.Core.LabelSources = cfg.Core.Sources
	}
	// Where two sources make the same label, the later one wins.
	sources := []source.Source{
		cpu.New(cfg.Sources.CPU, cpu.Running()),
		fake.New(cfg.Sources.Fake),
		kernel.New(cfg.Sources.Kernel),
		memory.New(),
		network.New(cfg.Sources.Network),
		pci.New(cfg.Sources.PCI),
		storage.New(),
		system.New(nodeName),
		usb.New(cfg.Sources.USB),
	}
	return detect.New(host, sources, detect.Options{
		FeatureSources:    cfg.Core.FeatureSources,
		LabelSources:      cfg.Core.LabelSources,
		LabelWhiteList:    cfg.Core.LabelWhiteList.Regexp,
		NoPublishFeatures: cfg.Core.NoPublishFeatures,
		CustomRules:       cfg.Sources.Custom,
	}), nil
}

// Replayer tells what a worker would report, from what one did report. It is for Holdfast's own command line.
type Replayer interface {
	// Replay takes a report's spec and provenance. trace, which may be nil, is shown each custom rule of the config.
	Replay(spec *nfd.NodeFeatureSpec, provenance api.Provenance, trace custom.Trace) Detection
	// Published returns the names of the features that the worker's reports can have.
	Published() []string
}

// NewReplayer returns the Replayer of a worker with this config.
func NewReplayer(cfg Config) (Replayer, error) { return newDetector(cfg, "", "") }
