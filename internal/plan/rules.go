package plan

import (
	"maps"
	"slices"

	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/rules"
)

// Failure is a valid rule that cannot be applied to this node.
type Failure struct {
	Set  *RuleSet
	Rule *rules.Rule
	Err  error
}

// runRules evaluates every NodeFeatureRule in order, with those that were deleted still in their places.
func (p *pass) runRules() {
	if p.RuleCRD.Missing {
		p.doubt(ledger.FromRule, CRDMissing, Forever, p.RuleCRD)
	}
	orphans := map[string][]ledger.Origin{}
	for origin := range p.Have.Inputs {
		object, _ := origin.Parts()
		if set := p.ruleSet(object); origin.Kind() == ledger.FromRule && (set == nil || !slices.Contains(set.Origins, origin)) {
			orphans[object] = append(orphans[object], origin)
		}
	}
	deleted := slices.DeleteFunc(slices.Sorted(maps.Keys(orphans)), func(object string) bool { return p.ruleSet(object) != nil })
	awaitNext := func() {
		d := p.doubt(ledger.RuleObject(deleted[0]), RuleDeleted, p.RemovalGrace, p.RuleCRD)
		for _, origin := range orphans[deleted[0]] {
			p.dependOn(origin, d)
		}
		deleted = deleted[1:]
	}
	for _, set := range p.RuleSets {
		for len(deleted) > 0 && deleted[0] < set.Name {
			awaitNext()
		}
		p.runRuleSet(set, orphans[set.Name])
	}
	for len(deleted) > 0 {
		awaitNext()
	}
}

// runRuleSet also gets the origins of the rules that the object no longer has.
func (p *pass) runRuleSet(set *RuleSet, orphans []ledger.Origin) {
	if p.Measure != nil {
		defer p.Measure(set.Name)()
	}
	p.Next.Seen.Rules = max(p.Next.Seen.Rules, set.Revision)
	for i, rule := range set.Rules {
		origin, outcome := set.Origins[i], p.scope.Evaluate(rule)
		var d *doubt
		switch outcome.State {
		case rules.NoMatch:
			continue
		case rules.Match:
			p.askForOutputs(rule, outcome.Labels, origin)
			p.Next.Inputs[origin] = ledger.DigestOf(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(outcome.Labels)), maps.Keys(outcome.Vars))))
			continue
		case rules.Unknown:
			d = p.doubtBehind(outcome.Causes)
		case rules.Failed:
			d = p.fail(origin, Failure{set, rule, outcome.Err})
			p.scope.Withhold(string(d.cause), func(name string, _ bool) bool { return rule.Gives(name) })
		}
		p.dependOn(origin, d)
		// The same edit may have renamed the rule, or the rule may have been renamed while it cannot speak.
		for _, orphan := range orphans {
			if p.mayHaveBecome(orphan, rule) {
				p.dependOn(orphan, d)
			}
		}
	}
}

func (p *pass) fail(origin ledger.Origin, failure Failure) *doubt {
	if failure.Rule.Invalid == nil {
		p.Failures = append(p.Failures, failure)
	}
	return p.doubt(origin, RuleFailed, Forever, CRD{})
}

// mayHaveBecome reports whether a rule that is gone gave something that another rule can give.
func (p *pass) mayHaveBecome(gone ledger.Origin, rule *rules.Rule) bool {
	gave := p.Have.Inputs[gone]
	if rule.HasTemplate() && gave != "" || slices.ContainsFunc(slices.Collect(maps.Keys(rule.Spec.Vars)), gave.Has) {
		return true
	}
	outputs := &pass{Settings: p.Settings}
	outputs.askForOutputs(rule, rule.Spec.Labels, gone)
	return slices.ContainsFunc(outputs.asked, func(a ask) bool { return p.Have.Entries[a.key].Origin == gone })
}

// dependOn makes a doubt hold what a rule gave before: its keys, and its backreferences from here on.
func (p *pass) dependOn(origin ledger.Origin, d *doubt) {
	p.through[origin] = d
	if gave, matched := p.Have.Inputs[origin]; matched && !d.lapsed {
		p.Next.Inputs[origin] = gave
		p.scope.Withhold(string(d.cause), func(name string, _ bool) bool { return gave.Has(name) })
	}
}

// doubtBehind returns the strongest of the doubts that made something unknown.
func (p *pass) doubtBehind(causes []string) *doubt {
	return p.strongestDoubt(func(d *doubt) bool { return slices.Contains(causes, string(d.cause)) })
}

func (p *pass) askForOutputs(rule *rules.Rule, labels map[string]string, origin ledger.Origin) {
	from := func(string) ledger.Origin { return origin }
	p.askForAll(ledger.Label, labels, from)
	p.askForAll(ledger.Annotation, rule.Spec.Annotations, from)
	p.askForAll(ledger.Resource, rule.Spec.ExtendedResources, from)
	for _, taint := range rule.Spec.Taints {
		p.asked = append(p.asked, ask{ledger.TaintKey(taint), claim{Claim: ledger.Claim{Value: taint.Value, Origin: origin}, rank: len(p.asked)}})
	}
}
