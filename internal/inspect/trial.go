package inspect

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/plan"
	"github.com/holdfast-k8s/holdfast/internal/rules"
)

// RuleResult is how one rule comes out on a node.
type RuleResult struct {
	Origin ledger.Origin `json:"origin"`
	Rule   string        `json:"rule"`
	State  rules.State   `json:"state"`
	Cause  string        `json:"cause,omitempty"`
	Checks []rules.Check `json:"checks"`
	// Outputs have the action "add", or "refuse" with the cause.
	Outputs []Effect          `json:"outputs"`
	Vars    map[string]string `json:"vars,omitempty"`
}

// Offline returns the snapshot of a cluster with one bare Node, and these reports of it.
// The first is the worker's. Its unknown features are as provenance says.
func (site Site) Offline(name string, specs []nfd.NodeFeatureSpec, provenance api.Provenance) *Snapshot {
	s := &Snapshot{Site: site, Now: time.Now(), Nodes: []*corev1.Node{{ObjectMeta: metav1.ObjectMeta{Name: name}}}, reports: map[string][]*plan.Report{}}
	var reports []*plan.Report
	for i, spec := range specs {
		report := &plan.Report{Namespace: s.Namespace, Name: name + strings.Repeat("+", i), Spec: spec}
		if i == 0 {
			report.Provenance = provenance
		}
		reports = append(reports, report)
	}
	s.reports[api.NodeLabelValue(name)] = reports
	return s
}

// Try runs rules and groups on the snapshot's first node, among those that the cluster has, and says how each comes out.
func (s *Snapshot) Try(ctx context.Context, objects []*nfd.NodeFeatureRule, groups []*nfd.NodeFeatureGroup) ([]RuleResult, error) {
	cfg, tried := s.MasterConfig, map[ledger.Origin]bool{}
	cfg.FeatureGates.NodeFeatureGroupAPI = cfg.FeatureGates.NodeFeatureGroupAPI || len(groups) > 0
	w, err := s.world(ctx, cfg, edited(s.rules, objects, false, nil), edited(s.groups, groups, false, nil))
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		for _, origin := range plan.NewRuleSet(object, nil).Origins {
			tried[origin] = true
		}
	}
	for _, group := range groups {
		tried[ledger.Group(group.Name)] = true
	}
	q, err := s.inquire(w, s.Nodes[0])
	if err != nil {
		return nil, err
	}
	results := []RuleResult{}
	for _, t := range q.traces {
		if tried[t.origin] {
			results = append(results, q.resultOf(t))
		}
	}
	return results, nil
}

func (q *inquiry) resultOf(t trace) RuleResult {
	r := RuleResult{Origin: t.origin, Rule: t.rule.Spec.Name, State: t.outcome.State, Checks: append([]rules.Check{}, t.checks...), Outputs: []Effect{}, Vars: t.outcome.Vars}
	if t.outcome.Err != nil {
		r.Cause = t.outcome.Err.Error()
	}
	if r.State != rules.Match {
		return r
	}
	keys := slices.Concat(q.keysInPlay(), q.settings.StaticKeys(t.rule))
	slices.SortFunc(keys, ledger.Key.Compare)
	for _, key := range slices.Compact(keys) {
		sources := q.claimants(key, false)
		if s, found := q.ruleAsSource(t, key); found {
			sources = append(sources, s)
		}
		if i := slices.IndexFunc(sources, func(s Source) bool { return s.Origin == t.origin }); i >= 0 {
			output := Effect{Action: Add, Kind: key.Kind.String(), Key: key.Name, To: sources[i].Value, Cause: sources[i].Cause}
			if sources[i].Verdict == Refused {
				output.Action = Refuse
			}
			r.Outputs = append(r.Outputs, output)
		}
	}
	return r
}

// Features returns those of the snapshot's first node that rules see, and what its worker says of them.
func (s *Snapshot) Features(ctx context.Context) (nfd.Features, api.Provenance, error) {
	_, counted, err := s.described(ctx)
	if err != nil {
		return nfd.Features{}, api.Provenance{}, err
	}
	merged, provenance := nfd.NewFeatures(), api.Provenance{}
	for _, report := range counted {
		report.Spec.Features.DeepCopy().MergeInto(merged)
	}
	if own := s.workersReport(s.Nodes[0], counted); own >= 0 {
		provenance = counted[own].Provenance
	}
	return *merged, provenance, nil
}

// Scope returns what rules see of the snapshot's first node, with what is unknown.
func (s *Snapshot) Scope(ctx context.Context) (*rules.Scope, error) {
	w, _, err := s.described(ctx)
	if err != nil {
		return nil, err
	}
	return w.settings.Scope(w.input(s.Nodes[0], s.Now)), nil
}

// described returns the reports that count for the snapshot's first node, or an error if none does.
func (s *Snapshot) described(ctx context.Context) (*world, []*plan.Report, error) {
	w, err := s.presentWorld(ctx)
	if err != nil {
		return nil, nil, err
	}
	node := s.Nodes[0]
	counted := w.settings.Plan(w.input(node, s.Now)).Counted
	if len(counted) == 0 {
		return nil, nil, fmt.Errorf("no report describes %s; `holdfast explain %s` says more", node.Name, node.Name)
	}
	return w, counted, nil
}

// Give reports whether rules give KEY or KEY=VALUE, with no other rule overriding it.
func Give(results []RuleResult, wanted string) bool {
	name, value, withValue := strings.Cut(wanted, "=")
	return slices.ContainsFunc(results, func(r RuleResult) bool {
		return slices.ContainsFunc(r.Outputs, func(e Effect) bool {
			return e.Action == Add && e.Cause == "" && ledger.Key{Name: e.Key}.AnswersTo(name) && (!withValue || e.To == value)
		})
	})
}
