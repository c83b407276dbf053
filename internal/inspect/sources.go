package inspect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/plan"
	"github.com/holdfast-k8s/holdfast/internal/rules"
)

// claimants returns the inputs that ask for a key, as the planner has judged them.
func (q *inquiry) claimants(key ledger.Key, held bool) []Source {
	sources := []Source{}
	if entry, found := q.result.Next.Entries[key]; found {
		winner := Source{Origin: entry.Origin, Verdict: Gives, Value: entry.Value}
		if held {
			winner.Verdict = Gave
		}
		sources = append(sources, winner)
		for _, claim := range slices.Backward(entry.Overridden) {
			sources = append(sources, Source{Origin: claim.Origin, Verdict: Overridden, Value: claim.Value, Cause: fmt.Sprint(entry.Origin, " comes later")})
		}
	}
	for _, rejection := range q.result.Rejected {
		if rejection.Key == key {
			sources = append(sources, Source{Origin: rejection.Origin, Verdict: Refused, Cause: rejection.Cause.Error()})
		}
	}
	for i := range sources {
		q.addEvidence(&sources[i], key)
	}
	return sources
}

func (q *inquiry) addEvidence(s *Source, key ledger.Key) {
	traces := slices.DeleteFunc(slices.Clone(q.traces), func(t trace) bool { return t.origin != s.Origin })
	if len(traces) == 0 {
		if q.worker != nil && s.Origin.Kind() == ledger.FromWorker {
			s.Saw = q.worker.elementsBehind(key, s.Origin.Path())
		}
		return
	}
	// A group has several rules, and stops at the first that matches.
	if last := traces[len(traces)-1]; last.outcome.State == rules.Match {
		traces = []trace{last}
	}
	for _, t := range traces {
		if s.Checks = append(s.Checks, t.checks...); s.Cause == "" && t.outcome.Err != nil {
			s.Cause = t.outcome.Err.Error()
		}
	}
}

// withBystanders adds the inputs that could give a key and do not.
func (q *inquiry) withBystanders(key ledger.Key, sources []Source) []Source {
	add := func(s Source) {
		if !slices.ContainsFunc(sources, func(known Source) bool { return known.Origin == s.Origin }) {
			q.addEvidence(&s, key)
			sources = append(sources, s)
		}
	}
	for _, t := range q.traces {
		if s, found := q.ruleAsSource(t, key); found {
			add(s)
		}
	}
	for _, standing := range q.result.Standings {
		if standing.Group.Gives(key) {
			add(groupAsSource(standing))
		}
	}
	for _, s := range q.reportsAsSources(key) {
		add(s)
	}
	if q.worker != nil && key.Kind == ledger.Label {
		if s, found := q.worker.leftOut(key.Name); found {
			add(s)
		}
	}
	return sources
}

func (q *inquiry) ruleAsSource(t trace, key ledger.Key) (s Source, found bool) {
	if t.origin.Kind() == ledger.FromGroup || !q.settings.MayGive(t.rule, key) {
		return s, false
	}
	s = Source{Origin: t.origin, Verdict: Verdict(t.outcome.State.String())}
	written := slices.Contains(q.settings.StaticKeys(t.rule), key)
	if t.outcome.State != rules.Match {
		if !written {
			s.Cause = "its template may give this key"
		}
		return s, written || t.rule.Spec.LabelsTemplate != ""
	}
	for name := range t.outcome.Labels {
		written = written || q.settings.KeyOf(ledger.Label, name) == key
	}
	s.Verdict, s.Cause = Refused, "the worker's config leaves it out, or its value is not valid"
	if t.origin.Kind() != ledger.FromWorker {
		s.Cause = q.whyRefused(key, t.origin)
	}
	return s, written
}

func (q *inquiry) whyRefused(key ledger.Key, origin ledger.Origin) string {
	switch err := q.settings.Permits(key, origin); {
	case err != nil && key.Kind == ledger.Taint:
		return err.Error() + " (see enableTaints)"
	case err != nil:
		return err.Error()
	}
	return "its value refers to something that is unknown, or the input is over the limit"
}

func groupAsSource(standing plan.Standing) Source {
	s := Source{Origin: ledger.Group(standing.Group.Name), Verdict: Verdict(rules.NoMatch.String())}
	switch {
	case standing.Undecided:
		s.Verdict = Verdict(rules.Unknown.String())
	case standing.Member:
		s.Verdict, s.Cause = Refused, "the node is a member, but is not Ready or has yet to get a number"
	}
	return s
}

// reportsAsSources returns the reports that have a label, for when the planner did not take it from them.
func (q *inquiry) reportsAsSources(key ledger.Key) (sources []Source) {
	for _, report := range q.reports(q.node) {
		value, found := report.Spec.Labels[key.Name]
		name := key.Name
		if !found {
			name = strings.TrimPrefix(key.Name, ledger.DefaultPrefix)
			value, found = report.Spec.Labels[name]
		}
		if !found || key.Kind != ledger.Label {
			continue
		}
		whole := ledger.Object(report.Namespace, report.Name)
		s := Source{Origin: whole, Verdict: Ignored, Value: value}
		if report.Namespace == q.settings.Namespace && report.Name == q.node.Name {
			whole, s.Origin = ledger.Worker, ledger.WorkerInput(report.Provenance.Labels[name])
		}
		if s.Cause = string(q.result.Ignored[whole]); s.Cause == "" {
			s.Verdict, s.Cause = Refused, q.whyRefused(key, s.Origin)
		}
		sources = append(sources, s)
	}
	return sources
}
