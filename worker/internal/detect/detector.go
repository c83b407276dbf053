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
	"github.com/holdfast-k8s/holdfast/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/worker/internal/source"
	"github.com/holdfast-k8s/holdfast/worker/internal/source/custom"
)

const defaultTimeout = 5 * time.Second

// The sources that the detector has itself. Their labels win over those of all others, and local's over custom's.
const (
	customSource = "custom"
	localSource  = "local"
)

// Options select what a Detector reads and reports. The first four are the config keys of the same names.
type Options struct {
	FeatureSources    []string
	LabelSources      []string
	LabelWhiteList    *regexp.Regexp
	NoPublishFeatures []string
	// CustomRules is sources.custom.
	CustomRules custom.Config
	// Timeout limits the reading of a feature. Zero means five seconds.
	Timeout time.Duration
	// Now tells the time, for entries that expire. Nil means time.Now.
	Now func() time.Time
}

// Result is what a pass found. The elements of its features are shared with later results: do not change them.
type Result struct {
	// Spec equals what the API server returns for it: it has no nil map or list, and only valid UTF-8.
	Spec       nfd.NodeFeatureSpec
	Provenance api.Provenance
	// Dropped maps each label that Kubernetes would refuse to the reason.
	Dropped map[string]string
	// Warnings describe settings, rules and lines of files that have no effect or are retired.
	Warnings []string
	// Revisit, unless it is zero, is when the files give another result although nobody touches them.
	Revisit time.Time

	// valid has labels that need no check.
	valid map[string]string
}

// Detector reads a host again and again, and remembers the last good value of each feature.
// Its methods are for one goroutine at a time.
type Detector struct {
	host     hostfs.FS
	options  Options
	sources  []activeSource
	labelled map[string]bool
	// files is nil if the local source is off.
	files *featureFiles
	// ruleFiles is nil if the custom source is off.
	ruleFiles *folder[custom.File]
	warnings  []string
	previous  *Result
}

// activeSource is a source with the features that are read of it.
type activeSource struct {
	source.Source
	features []*feature
}

// New returns a Detector for those of the sources that the options select.
func New(host hostfs.FS, sources []source.Source, options Options) *Detector {
	options.Timeout = cmp.Or(options.Timeout, defaultTimeout)
	if options.Now == nil {
		options.Now = time.Now
	}
	read, readWarnings := selectSources("core.featureSources", options.FeatureSources, sources)
	labelled, labelWarnings := selectSources("core.labelSources", options.LabelSources, sources)
	d := &Detector{host: host, options: options, labelled: labelled, warnings: slices.Concat(readWarnings, labelWarnings)}
	for _, s := range sources {
		active := activeSource{Source: s}
		if read[s.Name] {
			d.warnings = append(d.warnings, s.Warnings...)
			for _, f := range s.Features {
				active.features = append(active.features, &feature{Feature: f, key: s.Name + "." + f.Name})
			}
		}
		d.sources = append(d.sources, active)
	}
	if read[localSource] {
		d.files = newFeatureFiles(host.Own(), options)
	}
	if labelled[customSource] {
		d.ruleFiles = newRuleFiles(host.Own(), options)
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
	for f := range d.features {
		f.value = validValue(valueIn(features, f.key))
		// A feature that was left out of the report still shows in its labels.
		f.existed = f.value.Present() || labelled[f.key] || p.Unknown[f.key] == errVanished.Error()
		values[f.key] = f.value
	}
	for _, s := range d.sources {
		if s.Seed != nil && s.features != nil {
			s.Seed(values)
		}
	}
	if d.files != nil {
		d.files.seed(spec, p)
	}
}

func (d *Detector) features(yield func(*feature) bool) {
	for _, s := range d.sources {
		for _, f := range s.features {
			if !yield(f) {
				return
			}
		}
	}
}

// Pass reads every feature. One that cannot be read in time, or before ctx ends, is stale or unknown.
func (d *Detector) Pass(ctx context.Context) Result {
	var reads sync.WaitGroup
	for f := range d.features {
		reads.Go(func() { f.refresh(ctx, d.host, d.options.Timeout) })
	}
	reads.Wait()
	return d.PassFiles(ctx)
}

// PassFiles reads only the files of features and of rules, and takes the rest from the last Pass.
func (d *Detector) PassFiles(ctx context.Context) Result {
	result := newResult()
	result.Warnings = slices.Clone(d.warnings)
	for _, s := range d.sources {
		d.addSource(&result, s)
	}
	if d.files != nil {
		d.files.refresh(ctx)
		d.files.addFeatures(&result)
	}
	if d.ruleFiles != nil {
		d.ruleFiles.refresh(ctx)
		d.addCustomLabels(&result)
	}
	if d.files != nil && d.labelled[localSource] {
		d.files.addLabels(&result, d.options.LabelWhiteList)
	} else if d.files != nil {
		result.Provenance.Unlabelled = append(result.Provenance.Unlabelled, api.FeatureFiles)
	}
	result.removeFeatures(d.options.NoPublishFeatures)
	if ctx.Err() == nil {
		logChanges(klog.FromContext(ctx), d.previous, &result)
		d.previous = &result
	}
	return result
}

func (d *Detector) addSource(result *Result, s activeSource) {
	labelled, prefix := d.labelled[s.Name], labelPrefix(s.Source)
	if labelled && s.Labels != nil {
		result.addLabels(s.Name, prefix, s.Labels(), d.options.LabelWhiteList)
	}
	for _, f := range s.features {
		result.addFault(f.key, f.fault, f.value.Present())
		result.addFeature(f.key, f.value)
		if f.FixedAtBoot {
			result.Provenance.Fixed[f.key] = f.value.Present()
		}
		if !labelled && !f.value.Present() && (f.fault != nil || f.FixedAtBoot) {
			result.Provenance.Unlabelled = append(result.Provenance.Unlabelled, f.key)
		}
		if labelled && f.Labels != nil && f.value.Present() {
			result.addLabels(f.key, prefix, f.Labels(f.value), d.options.LabelWhiteList)
		}
	}
}
