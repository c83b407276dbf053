package plan

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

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
		if object, _ := origin.Parts(); origin.Kind() == ledger.FromRule && p.ruleSet(object) == nil {
			orphans[object] = append(orphans[object], origin)
		}
	}
	deleted := slices.Sorted(maps.Keys(orphans))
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
		p.runRuleSet(set)
	}
	for len(deleted) > 0 {
		awaitNext()
	}
}

func (p *pass) runRuleSet(set *RuleSet) {
	if p.Measure != nil {
		defer p.Measure(set.Name)()
	}
	p.Next.Seen.Rules = max(p.Next.Seen.Rules, set.Revision)
	for i, rule := range set.Rules {
		origin, outcome := set.Origins[i], p.evaluate(set.Origins[i], rule, p.scope)
		var d *doubt
		switch outcome.State {
		case rules.NoMatch:
			continue
		case rules.Match:
			if p.wouldEvictOnAbsence(rule) {
				if p.tempted = true; p.cautious {
					continue
				}
			}
			p.askForOutputs(rule, outcome.Labels, origin)
			p.Next.Inputs[origin] = ledger.DigestOf(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(outcome.Labels)), maps.Keys(outcome.Vars))))
			continue
		case rules.Unknown:
			d = p.doubtBehind(outcome.Causes)
		case rules.Failed:
			d = p.fail(origin, Failure{set, rule, outcome.Err})
			p.scope.Withhold(string(d.cause), func(name string, _ bool) bool { return rule.MayGive(name) })
		}
		p.dependOn(origin, d)
		p.undecided = append(p.undecided, undecided{origin, func(key ledger.Key) bool { return p.MayGive(rule, key) }})
	}
}

func (p *pass) evaluate(origin ledger.Origin, rule *rules.Rule, scope *rules.Scope) rules.Outcome {
	if p.Trace != nil {
		p.Trace(origin, rule, scope)
	}
	outcome := scope.Evaluate(rule)
	if outcome.State == rules.Unknown {
		p.Undecided = append(p.Undecided, origin)
	}
	return outcome
}

func (p *pass) wouldEvictOnAbsence(rule *rules.Rule) bool {
	return slices.ContainsFunc(rule.Spec.Taints, func(taint corev1.Taint) bool {
		_, has := p.Have.Entries[ledger.TaintKey(taint)]
		return taint.Effect == corev1.TaintEffectNoExecute && !has && !slices.Contains(p.Disabled, ledger.Taint)
	}) && rule.MatchesOnAbsence(rules.Backreferences)
}

func (p *pass) fail(origin ledger.Origin, failure Failure) *doubt {
	if failure.Rule.Invalid == nil {
		p.Failures = append(p.Failures, failure)
	}
	return p.doubt(origin, RuleFailed, Forever, CRD{})
}

// undecided is a rule or group that cannot say what it gives this node.
type undecided struct {
	origin  ledger.Origin
	mayGive func(ledger.Key) bool
}

// MayGive reports whether a rule can give a key on some node.
func (s *Settings) MayGive(rule *rules.Rule, key ledger.Key) bool {
	if key.Kind == ledger.Label {
		return rule.MayGive(key.Name) || rule.MayGive(strings.TrimPrefix(key.Name, ledger.DefaultPrefix))
	}
	return slices.Contains(s.StaticKeys(rule), key)
}

// StaticKeys returns the keys that are written out in a rule.
func (s *Settings) StaticKeys(rule *rules.Rule) (keys []ledger.Key) {
	outputs := &pass{Settings: s}
	outputs.askForOutputs(rule, rule.Spec.Labels, "")
	for _, a := range outputs.asked {
		keys = append(keys, a.key)
	}
	return keys
}

// heirOf returns an undecided rule or group that may be the one which gave a key, renamed or moved since.
func (p *pass) heirOf(origin ledger.Origin, key ledger.Key) (heir ledger.Origin, found bool) {
	object, _ := origin.Parts()
	switch set := p.ruleSet(object); {
	case origin.Kind() == ledger.FromRule && (set == nil || !slices.Contains(set.Origins, origin)):
	case origin.Kind() == ledger.FromGroup && !p.hasGroup(origin):
	default:
		return "", false
	}
	for _, u := range slices.Backward(p.undecided) {
		if !p.through[u.origin].lapsed && u.mayGive(key) {
			return u.origin, true
		}
	}
	return "", false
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
	from, first := func(string) ledger.Origin { return origin }, len(p.asked)
	p.askForAll(ledger.Label, labels, from)
	p.askForAll(ledger.Annotation, rule.Spec.Annotations, from)
	p.askForAll(ledger.Resource, rule.Spec.ExtendedResources, from)
	for _, taint := range rule.Spec.Taints {
		p.asked = append(p.asked, ask{ledger.TaintKey(taint), claim{Claim: ledger.Claim{Value: taint.Value, Origin: origin}, rank: len(p.asked)}})
	}
	for i := first; i < len(p.asked); i++ {
		a := &p.asked[i]
		_, bare := rule.Spec.Labels[strings.TrimPrefix(a.key.Name, ledger.DefaultPrefix)]
		_, whole := rule.Spec.Labels[a.key.Name]
		a.typed = !a.isReference() && (a.key.Kind != ledger.Label || bare || whole)
	}
}
