package plan

import (
	"maps"
	"slices"
	"strings"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/rules"
)

var workerSources = []string{"cpu", "fake", "kernel", "local", "memory", "network", "pci", "storage", "system", "usb"}

// isWorkerFeature reports whether any worker may have the feature, so that its name need not be recorded.
func isWorkerFeature(name string) bool {
	source, _, _ := strings.Cut(name, ".")
	return slices.Contains(workerSources, source)
}

func isLocalFeature(name string) bool { return name == api.LocalFeature || name == api.LocalLabel }

// findGaps turns the doubts about reports into the parts of the node's features that rules cannot know.
func (p *pass) findGaps() {
	for _, cause := range slices.Sorted(maps.Keys(p.doubts)) {
		if gap := p.gapOf(p.doubts[cause]); gap.Feature != nil {
			gap.Cause = string(cause)
			p.gaps = append(p.gaps, gap)
		}
	}
	// A report that is ignored until it is written again holds nothing, but may well be right.
	for _, report := range p.Reports {
		if origin := p.originOf(report); p.Ignored[origin].NeedsRewrite() && p.doubts[origin] == nil {
			p.doubts[origin] = &doubt{holdID: holdID{ObjectDeleted, origin}, lapsed: true}
			p.gaps = append(p.gaps, rules.Gap{Cause: string(origin), Feature: func(name string) bool { return report.has(name) && !p.anyReportHas(name) }})
		}
	}
}

func (p *pass) gapOf(d *doubt) rules.Gap {
	gave := p.Have.Inputs[d.cause]
	switch {
	case d.cause == ledger.Worker && d.lapsed:
		// On a node that has no worker, a third party may be the only one to speak of these features.
		return rules.Gap{Feature: func(name string) bool { return isWorkerFeature(name) && !p.anyReportHas(name) }}
	case d.lapsed:
		return rules.Gap{}
	case d.cause == ledger.Worker:
		return rules.Gap{Feature: func(name string) bool { return isWorkerFeature(name) || gave.Has(name) }}
	case d.cause.Kind() == ledger.FromObject && d.reason == InputUnknown:
		return rules.Gap{Feature: func(name string) bool { return isWorkerFeature(name) && !p.anyReportHas(name) }}
	case d.cause.Kind() == ledger.FromObject:
		return rules.Gap{Feature: gave.Has}
	case d.cause.Path() == api.FeatureFiles:
		return rules.Gap{Feature: isLocalFeature}
	case isFile(d.cause):
		return p.gapOfFile(d.cause)
	}
	return rules.Gap{Feature: func(name string) bool { return name == d.cause.Path() }}
}

// gapOfFile covers what a feature file gave. One that was never read could have any element that is not there.
func (p *pass) gapOfFile(file ledger.Origin) rules.Gap {
	gave, known := p.Have.Inputs[file]
	return rules.Gap{Feature: isLocalFeature, Element: func(name string, present bool) bool { return gave.Has(name) || !known && !present }}
}

func (p *pass) anyReportHas(feature string) bool {
	return slices.ContainsFunc(p.Counted, func(r *Report) bool { return r.has(feature) })
}

// newScope returns a scope with no backreferences yet.
func (p *pass) newScope() *rules.Scope {
	layers := make([]*nfd.Features, len(p.Counted))
	for i, report := range p.Counted {
		layers[i] = &report.Spec.Features
	}
	return rules.NewScope(layers, p.gaps)
}
