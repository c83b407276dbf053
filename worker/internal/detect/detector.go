// Package detect runs the sources over a host and builds the report, never taking a fault for missing hardware.
package detect

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"sync"
	"time"

	"k8s.io/klog/v2"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/worker/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/worker/internal/source"
)

const defaultTimeout = 5 * time.Second

// Options select what a Detector reads and reports. All but Timeout are the config keys of the same names.
type Options struct {
	FeatureSources    []string
	LabelSources      []string
	LabelWhiteList    *regexp.Regexp
	NoPublishFeatures []string
	// Timeout limits the reading of a feature. Zero means five seconds.
	Timeout time.Duration
}

// Result is what a pass found. The elements of its features are shared with later results: do not change them.
type Result struct {
	// Spec equals what the API server returns for it: it has no nil map or list, and only valid UTF-8.
	Spec       nfd.NodeFeatureSpec
	Provenance api.Provenance
	// Dropped maps each label that Kubernetes would refuse to the reason.
	Dropped map[string]string
	// Warnings describe settings that have no effect.
	Warnings []string
}

// Detector reads a host again and again, and remembers the last good value of each feature.
// Its methods are for one goroutine at a time.
type Detector struct {
	host     hostfs.FS
	options  Options
	sources  []source.Source
	features []*feature
	warnings []string
	previous *Result
}

// New returns a Detector for those of the sources that the options select.
func New(host hostfs.FS, sources []source.Source, options Options) *Detector {
	options.Timeout = cmp.Or(options.Timeout, defaultTimeout)
	read, readWarnings := selectSources("core.featureSources", options.FeatureSources, sources)
	labelled, labelWarnings := selectSources("core.labelSources", options.LabelSources, sources)
	d := &Detector{host: host, options: options, warnings: slices.Concat(readWarnings, labelWarnings)}
	for _, s := range sources {
		if !read[s.Name] {
			continue
		}
		d.sources = append(d.sources, s)
		d.warnings = append(d.warnings, s.Warnings...)
		for _, f := range s.Features {
			if !labelled[s.Name] {
				f.Labels = nil
			}
			d.features = append(d.features, &feature{Feature: f, source: s.Name, key: s.Name + "." + f.Name})
		}
	}
	return d
}

// Seed takes last good values from the worker's earlier report. The report has to be from this boot.
func (d *Detector) Seed(spec *nfd.NodeFeatureSpec, p api.Provenance) {
	features := spec.Features.DeepCopy()
	labelled := map[string]bool{}
	for _, input := range p.Labels {
		labelled[input] = true
	}
	values := map[string]source.Value{}
	for _, f := range d.features {
		f.value = valueIn(features, f.key)
		// A feature that was left out of the report still shows in its labels.
		f.existed = f.value.Present() || labelled[f.key] || p.Unknown[f.key] == errVanished.Error()
		values[f.key] = f.value
	}
	for _, s := range d.sources {
		if s.Seed != nil {
			s.Seed(values)
		}
	}
}

// Pass reads every feature. One that cannot be read in time, or before ctx ends, is stale or unknown.
func (d *Detector) Pass(ctx context.Context) Result {
	var reads sync.WaitGroup
	for _, f := range d.features {
		reads.Go(func() { f.refresh(ctx, d.host, d.options.Timeout) })
	}
	reads.Wait()

	result := newResult()
	result.Warnings = d.warnings
	for _, f := range d.features {
		switch {
		case f.fault != nil && f.value.Present():
			result.Provenance.Stale[f.key] = validText(f.fault.Error())
		case f.fault != nil:
			result.Provenance.Unknown[f.key] = validText(f.fault.Error())
		}
		result.addLabels(f, d.options.LabelWhiteList)
		if !matchesAny(d.options.NoPublishFeatures, f.key) {
			result.addFeature(f.key, f.value)
		}
	}
	if ctx.Err() == nil {
		logChanges(klog.FromContext(ctx), d.previous, &result)
		d.previous = &result
	}
	return result
}
