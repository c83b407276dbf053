package detect

import (
	"errors"
	"maps"
	"slices"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/worker/internal/source/custom"
)

// Replay returns what a pass would give on the host of a report, reading nothing but that report.
// The rules in custom.d are not in it, so their labels are taken as they are. Any number of replays can run at once.
func (d *Detector) Replay(spec *nfd.NodeFeatureSpec, p api.Provenance, trace custom.Trace) Result {
	result := newResult()
	result.valid = spec.Labels
	result.Warnings = slices.Concat(d.warnings, custom.Warnings(d.options.CustomRules))
	for _, s := range d.sources {
		replayed := activeSource{Source: s.Source}
		for _, f := range s.features {
			stored := &feature{Feature: f.Feature, key: f.key, value: valueIn(&spec.Features, f.key)}
			if cause, unknown := p.Unknown[f.key]; unknown {
				stored.fault = errors.New(cause)
			}
			replayed.features = append(replayed.features, stored)
		}
		d.addSource(&result, replayed)
	}
	if d.files != nil {
		result.Provenance.Files = p.Files
		result.addFeature(api.LocalFeature, valueIn(&spec.Features, api.LocalFeature))
		result.addFeature(api.LocalLabel, valueIn(&spec.Features, api.LocalLabel))
		result.keepUnknown(p, api.FeatureFiles)
	}
	if d.ruleFiles != nil {
		run := custom.NewRun(&result.Spec.Features, result.Provenance)
		run.Trace = trace
		run.Evaluate(api.CustomRules, d.options.CustomRules)
		d.addOutputs(&result, run)
		result.keepUnknown(p, api.CustomFiles)
		d.keepLabels(&result, spec, p, api.CustomFiles)
	}
	if d.files != nil && d.labelled[localSource] {
		d.replayFileLabels(&result, spec, p)
	} else if d.files != nil {
		result.Provenance.Unlabelled = append(result.Provenance.Unlabelled, api.FeatureFiles)
	}
	result.removeFeatures(d.options.NoPublishFeatures)
	return result
}

func (r *Result) keepUnknown(p api.Provenance, scope string) {
	for input, cause := range p.Unknown {
		if api.Covers(scope, input) {
			r.Provenance.Unknown[input] = cause
		}
	}
}

func (d *Detector) keepLabels(result *Result, spec *nfd.NodeFeatureSpec, p api.Provenance, scope string) {
	for _, input := range slices.Sorted(maps.Keys(p.Overridden)) {
		if api.Covers(scope, input) {
			result.addLabels(input, "", p.Overridden[input], d.options.LabelWhiteList)
		}
	}
	for key, input := range p.Labels {
		if api.Covers(scope, input) {
			result.addLabels(input, "", map[string]string{key: spec.Labels[key]}, d.options.LabelWhiteList)
		}
	}
}

// replayFileLabels also finds those that the report's own config left out, since they are still features.
func (d *Detector) replayFileLabels(result *Result, spec *nfd.NodeFeatureSpec, p api.Provenance) {
	for _, file := range slices.Sorted(maps.Keys(p.Files)) {
		for _, name := range p.Files[file] {
			if value, found := spec.Features.Attributes[api.LocalLabel].Elements[name]; found && !api.Covers(api.FeatureFiles, p.Labels[name]) {
				result.addLabels(file, "", map[string]string{name: value}, d.options.LabelWhiteList)
			}
		}
	}
	d.keepLabels(result, spec, p, api.FeatureFiles)
}

// Published returns the names of the features that a report can have.
func (d *Detector) Published() (names []string) {
	for f := range d.features {
		names = append(names, f.key)
	}
	if d.files != nil {
		names = append(names, api.LocalFeature, api.LocalLabel)
	}
	return slices.DeleteFunc(names, func(name string) bool { return matchesAny(d.options.NoPublishFeatures, name) })
}
