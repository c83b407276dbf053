package custom

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/rules"
)

// Output is what one input gives.
type Output struct {
	Input  string
	Labels map[string]string
	// Dropped maps each label whose "@" value names nothing to the reason.
	Dropped map[string]string
	// Uses has the feature files that the labels depend on.
	Uses []string
	// Fault, if not nil, is why it is not known which labels the input gives.
	Fault error
}

// Run is one evaluation of rules, in order, over a node's features.
type Run struct {
	scope   *rules.Scope
	uses    fileUses
	outputs []Output
	// Trace, if not nil, is shown each rule just before it is evaluated.
	Trace Trace
}

// Trace is shown a rule, the input that it is, and what it can see.
type Trace func(input string, rule *rules.Rule, scope *rules.Scope)

// NewRun begins with the built-in labels. The provenance says what is unknown, and what the feature files supply.
func NewRun(features *nfd.Features, p api.Provenance) *Run {
	var gaps []rules.Gap
	for input := range p.Unknown {
		gap := rules.Gap{Cause: input, Feature: func(name string) bool { return name == input }}
		if api.Covers(api.FeatureFiles, input) {
			gap.Feature, gap.Element = isLocal, isMissing
		}
		gaps = append(gaps, gap)
	}
	r := &Run{scope: rules.NewScope([]*nfd.Features{features}, gaps), uses: newFileUses(p.Files)}
	r.addRDMA(features, p.Unknown)
	return r
}

func isLocal(feature string) bool { return feature == api.LocalFeature || feature == api.LocalLabel }

func isMissing(_ string, present bool) bool { return !present }

// Miss stands in for rules that cannot be read.
func (r *Run) Miss(input string) { r.scope.Withhold(input, isMissing) }

// Evaluate runs a list of rules. Each is an input below parent.
func (r *Run) Evaluate(parent string, list []Rule) {
	taken := map[string]bool{}
	for _, rule := range list {
		// With a slash, one rule would lie below another.
		name := parent + "/" + cmp.Or(strings.ReplaceAll(strings.ToValidUTF8(rule.compiled.Spec.Name, "\uFFFD"), "/", "%2F"), "unnamed")
		input := name
		for n := 2; taken[input]; n++ {
			input = fmt.Sprintf("%s#%d", name, n)
		}
		taken[input] = true
		r.outputs = append(r.outputs, r.evaluate(input, rule))
	}
}

func (r *Run) evaluate(input string, rule Rule) Output {
	compiled, fault := rule.compiled, rule.fault()
	if fault == nil {
		if r.Trace != nil {
			r.Trace(input, compiled, r.scope)
		}
		outcome := r.scope.Evaluate(compiled)
		uses := r.uses.record(compiled, outcome)
		switch outcome.State {
		case rules.NoMatch:
			return Output{Input: input}
		case rules.Match:
			return Output{Input: input, Labels: outcome.Labels, Uses: uses}
		case rules.Unknown:
			return Output{Input: input, Fault: dependsOn(outcome.Causes)}
		case rules.Failed:
			fault = fmt.Errorf("%s: %w", rule.place, outcome.Err)
		}
	}
	// The misspelt key may be the one that has the rule's outputs.
	open := rule.doubt != nil && !rule.translated
	r.scope.Withhold(input, func(name string, present bool) bool { return compiled.MayGive(name) || open && !present })
	return Output{Input: input, Fault: fault}
}

func dependsOn(causes []string) error {
	return fmt.Errorf("it depends on what is unknown: %s", strings.Join(sortedSet(causes), ", "))
}

// Outputs ends the run. Of two outputs with the same label, the later wins.
func (r *Run) Outputs() []Output {
	for i, output := range r.outputs {
		r.outputs[i] = r.resolve(output)
	}
	return r.outputs
}

// resolve replaces "@" values. As in the master, they see the backreferences of all rules.
func (r *Run) resolve(output Output) Output {
	written := output.Labels
	output.Labels, output.Dropped = maps.Clone(written), map[string]string{}
	var unknown []string
	for key, value := range written {
		reference, isReference := strings.CutPrefix(value, "@")
		if !isReference {
			continue
		}
		resolved, found, causes := r.scope.Resolve(reference)
		output.Labels[key], unknown = resolved, append(unknown, causes...)
		output.Uses = append(output.Uses, r.uses.ofReference(reference)...)
		if !found {
			delete(output.Labels, key)
			output.Dropped[key] = fmt.Sprintf("%q names no attribute that this node has", value)
		}
	}
	if unknown != nil {
		return Output{Input: output.Input, Fault: dependsOn(unknown)}
	}
	output.Uses = sortedSet(output.Uses)
	return output
}

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }
