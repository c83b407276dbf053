package inspect

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/plan"
)

// Status is the state of an installation.
type Status struct {
	Namespace string `json:"namespace"`
	Instance  string `json:"instance,omitempty"`
	Daemons
	// Policy is the ownership policy that the workers are given, and Owners counts their reports by the owners that they have.
	Policy string         `json:"policy,omitempty"`
	Owners map[string]int `json:"owners"`

	Nodes    int `json:"nodes"`
	Labelled int `json:"labelled"`
	Held     int `json:"held"`
	// SharedReports counts those that refer to a FeatureSet.
	SharedReports int `json:"sharedReports"`
	// Behind has the nodes that differ from the plan, which the master has yet to write.
	Behind []string `json:"behind"`
	// WithoutReport leaves out the nodes that the workers' DaemonSet does not cover, unless they hold keys.
	WithoutReport []string `json:"withoutReport"`

	Holds   []HoldStatus `json:"holds"`
	Rules   []Fault      `json:"brokenRules"`
	Unknown []Fault      `json:"unknownInputs"`
	// Attention says what needs a person.
	Attention []string `json:"attention"`
}

// HoldStatus is the holds of one cause, on all nodes.
type HoldStatus struct {
	Reason ledger.Reason `json:"reason"`
	Cause  ledger.Origin `json:"cause"`
	Nodes  []string      `json:"nodes"`
	Keys   int           `json:"keys"`
	// Since is when the first began, and Until when the first ends. That is zero for holds without limit.
	Since time.Time `json:"since"`
	Until time.Time `json:"until,omitzero"`
}

// Fault is a rule or input that does not work. Nodes is empty for a rule that is invalid on all.
type Fault struct {
	Name  string   `json:"name"`
	Cause string   `json:"cause"`
	Nodes []string `json:"nodes,omitempty"`
}

// tally gathers a Status from the plans of many nodes.
type tally struct {
	*Status
	mu             sync.Mutex
	holds          map[string]*HoldStatus
	rules, unknown map[string]*Fault
}

// Status plans every node, and sums up.
func (s *Snapshot) Status(ctx context.Context) (*Status, error) {
	w, err := s.presentWorld(ctx)
	if err != nil {
		return nil, err
	}
	t := &tally{holds: map[string]*HoldStatus{}, rules: map[string]*Fault{}, unknown: map[string]*Fault{}, Status: &Status{
		Namespace: s.Namespace, Instance: s.MasterConfig.Instance, Nodes: len(s.Nodes), SharedReports: s.sharing,
		Owners: map[string]int{}, Behind: []string{}, WithoutReport: []string{},
	}}
	covered := s.covers()
	if s.DaemonSet != nil {
		t.Policy = s.WorkerConfig.Core.Ownership().String()
	}
	var daemons sync.WaitGroup
	daemons.Go(func() { t.Daemons, err = s.daemons(ctx, covered) })
	each(ctx, s.Progress, "Planning", len(s.Nodes), func(i int) {
		node, reports := s.Nodes[i], s.reportsOf(s.Nodes[i])
		result := w.settings.Plan(w.input(node, s.Now))
		t.mu.Lock()
		defer t.mu.Unlock()
		t.addPlan(node.Name, result)
		if own := s.workersReport(node, reports); own >= 0 && result.Ignored[ledger.Worker] == "" {
			t.addReport(node.Name, reports[own])
		} else if covered(node) || len(result.Next.Holds) > 0 {
			t.WithoutReport = append(t.WithoutReport, node.Name)
		}
	})
	if daemons.Wait(); err != nil || ctx.Err() != nil {
		return nil, cmp.Or(err, ctx.Err())
	}
	t.addInvalidRules(w)
	t.finish(w.cluster)
	return t.Status, nil
}

func (t *tally) addPlan(node string, result plan.Result) {
	t.Labelled += oneIf(len(result.Have.Entries) > 0)
	t.Held += oneIf(slices.ContainsFunc(result.Next.Holds, func(h ledger.Hold) bool { return len(h.Keys) > 0 }))
	if len(result.Patches) > 0 {
		t.Behind = append(t.Behind, node)
	}
	for _, hold := range result.Next.Holds {
		if len(hold.Keys) > 0 {
			t.addHold(node, hold)
		}
	}
	for _, failure := range result.Failures {
		addFault(t.rules, failure.Set.Name+"/"+failure.Rule.Spec.Name, failure.Err.Error(), node)
	}
}

func (t *tally) addHold(node string, hold ledger.Hold) {
	// Third parties name their objects after the node, which would give a line to each.
	cause := hold.Cause
	if cause.Kind() == ledger.FromObject {
		cause = ledger.Origin(strings.ReplaceAll(string(cause), node, "NODE"))
	}
	id := fmt.Sprint(hold.Reason, " ", cause)
	if t.holds[id] == nil {
		t.holds[id] = &HoldStatus{Reason: hold.Reason, Cause: cause, Since: hold.Since, Until: hold.Until}
	}
	sum := t.holds[id]
	sum.Nodes, sum.Keys = append(sum.Nodes, node), sum.Keys+len(hold.Keys)
	if hold.Since.Before(sum.Since) {
		sum.Since, sum.Until = hold.Since, hold.Until
	}
}

func (t *tally) addReport(node string, report *plan.Report) {
	t.Owners[cmp.Or(strings.ToLower(report.Owners), "none")]++
	for input, cause := range report.Provenance.Unknown {
		addFault(t.unknown, input, cause, node)
	}
	for input, cause := range report.Provenance.Stale {
		addFault(t.unknown, input+" (last good value in use)", cause, node)
	}
}

// addFault keeps the least of the causes, so that the same cluster gives the same text.
func addFault(faults map[string]*Fault, name, cause string, nodes ...string) {
	if faults[name] == nil {
		faults[name] = &Fault{Name: name, Cause: cause}
	}
	faults[name].Cause, faults[name].Nodes = min(faults[name].Cause, cause), append(faults[name].Nodes, nodes...)
}

func (t *tally) addInvalidRules(w *world) {
	sets := slices.Clone(w.cluster.RuleSets)
	for _, set := range sets {
		for i, rule := range set.Rules {
			if bad := w.settings.BadOutputs(rule, set.Origins[i]); len(bad) > 0 {
				addFault(t.rules, set.Name+"/"+rule.Spec.Name, fmt.Sprintf("no node can get %s: %v", bad[0].Key, bad[0].Cause))
			}
		}
	}
	for _, group := range w.cluster.Groups {
		if sets = append(sets, &group.RuleSet); group.Invalid != nil {
			addFault(t.rules, group.Name, group.Invalid.Error())
		}
	}
	for _, set := range sets {
		for _, rule := range set.Rules {
			if rule.Invalid != nil {
				addFault(t.rules, set.Name+"/"+rule.Spec.Name, rule.Invalid.Error())
			}
		}
	}
}

func (t *tally) finish(cluster plan.Cluster) {
	slices.Sort(t.Behind)
	slices.Sort(t.WithoutReport)
	t.Holds, t.Rules, t.Unknown, t.Attention = []HoldStatus{}, sortedFaults(t.rules), sortedFaults(t.unknown), []string{}
	for _, id := range slices.Sorted(maps.Keys(t.holds)) {
		slices.Sort(t.holds[id].Nodes)
		t.Holds = append(t.Holds, *t.holds[id])
	}
	slices.SortStableFunc(t.Holds, func(a, b HoldStatus) int { return cmp.Compare(len(b.Nodes), len(a.Nodes)) })
	for what, needed := range map[string]bool{
		"no master is running":          t.Masters == 0,
		"a CRD is missing":              cluster.ReportCRD.Missing || cluster.RuleCRD.Missing || cluster.GroupCRD.Missing,
		"holds will not end by time":    slices.ContainsFunc(t.Holds, func(h HoldStatus) bool { return h.Until.IsZero() }),
		"rules are broken":              len(t.Rules) > 0,
		"workers cannot read something": len(t.Unknown) > 0,
		"nodes have no report":          len(t.WithoutReport) > 0,
		"nodes have no running worker":  len(t.WithoutWorker) > 0,
	} {
		if needed {
			t.Attention = append(t.Attention, what)
		}
	}
	slices.Sort(t.Attention)
}

func sortedFaults(faults map[string]*Fault) []Fault {
	sorted := []Fault{}
	for _, name := range slices.Sorted(maps.Keys(faults)) {
		slices.Sort(faults[name].Nodes)
		sorted = append(sorted, *faults[name])
	}
	return sorted
}
