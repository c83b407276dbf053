package inspect

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-k8s/holdfast/internal/config"
	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/plan"
	"github.com/holdfast-k8s/holdfast/internal/rules"
)

// Explanation says where a node's keys come from, and why others are not there.
type Explanation struct {
	Node string `json:"node"`
	Keys []Key  `json:"keys"`
	// Notes concern the node as a whole.
	Notes []string `json:"notes,omitempty"`
}

// Key is one label, annotation, resource or taint.
type Key struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Present and Value are what the Node has now. Managed is false for someone else's key.
	Present bool   `json:"present"`
	Value   string `json:"value,omitempty"`
	Managed bool   `json:"managed"`
	// Pending says what the master has yet to write.
	Pending string   `json:"pending,omitempty"`
	Hold    *KeyHold `json:"hold,omitempty"`
	// Sources are the inputs that give the key or could, with the one that wins first.
	Sources []Source `json:"sources"`
}

// KeyHold is why a key is held.
type KeyHold struct {
	Reason ledger.Reason `json:"reason"`
	Cause  ledger.Origin `json:"cause"`
	Since  time.Time     `json:"since"`
	Until  time.Time     `json:"until,omitzero"`
}

// Verdict is how an input stands to a key.
type Verdict string

// The verdicts, besides the states of a rule that does not match.
const (
	Gives      Verdict = "gives"
	Gave       Verdict = "gave"
	Overridden Verdict = "overridden"
	Refused    Verdict = "refused"
	Ignored    Verdict = "ignored"
)

// Source is one input's part in a key.
type Source struct {
	Origin  ledger.Origin `json:"origin"`
	Verdict Verdict       `json:"verdict"`
	Value   string        `json:"value,omitempty"`
	Cause   string        `json:"cause,omitempty"`
	// Checks are the expressions of a rule, and Saw the elements behind a built-in label.
	Checks []rules.Check `json:"checks,omitempty"`
	Saw    []string      `json:"saw,omitempty"`
}

// trace is one rule as it came out on a node.
type trace struct {
	origin  ledger.Origin
	rule    *rules.Rule
	outcome rules.Outcome
	checks  []rules.Check
}

// inquiry is the plan of one node, with every rule traced.
type inquiry struct {
	*world
	node   *corev1.Node
	result plan.Result
	traces []trace
	// worker is nil if the node has no worker's report that counts.
	worker *workerInquiry
}

func (s *Snapshot) inquire(w *world, node *corev1.Node) (*inquiry, error) {
	q := &inquiry{world: w, node: node}
	in := w.input(node, s.Now)
	in.Trace = q.trace
	q.result = w.settings.Plan(in)
	own := s.workersReport(node, in.Reports)
	if own < 0 || q.result.Ignored[ledger.Worker] != "" {
		return q, nil
	}
	var err error
	q.worker, err = newWorkerInquiry(s.WorkerConfig, in.Reports[own], q.trace)
	return q, err
}

func (q *inquiry) trace(origin ledger.Origin, rule *rules.Rule, scope *rules.Scope) {
	outcome, checks := scope.Explain(rule)
	q.traces = append(q.traces, trace{origin, rule, outcome, checks})
}

// Explain explains the snapshot's first node: the keys that answer to a name, or without one all that Holdfast has a part in.
func (s *Snapshot) Explain(ctx context.Context, name string) (*Explanation, error) {
	w, err := s.presentWorld(ctx)
	if err != nil {
		return nil, err
	}
	q, err := s.inquire(w, s.Nodes[0])
	if err != nil {
		return nil, err
	}
	e := &Explanation{Node: q.node.Name, Keys: []Key{}, Notes: q.notes()}
	keys := q.keysInPlay()
	if name != "" {
		keys = q.keysFor(name)
	}
	for _, key := range keys {
		if explained := q.explain(key, name != ""); explained.Present || len(explained.Sources) > 0 {
			e.Keys = append(e.Keys, explained)
		}
	}
	if name != "" && len(e.Keys) == 0 {
		e.Notes = append(e.Notes, fmt.Sprintf("%s is not on the Node, and no report, rule or group gives it%s", name, q.suggest(name)))
		e.Notes = append(e.Notes, s.unreadGroups(ctx, w.settings, keys)...)
	}
	return e, nil
}

func (q *inquiry) notes() (notes []string) {
	if _, there := q.result.Ignored[ledger.Worker]; q.worker == nil && !there {
		notes = append(notes, "The node has no report from a worker.")
	}
	for _, origin := range slices.Sorted(maps.Keys(q.result.Ignored)) {
		notes = append(notes, fmt.Sprintf("The report of %s is ignored: %s.", origin, q.result.Ignored[origin]))
	}
	if q.worker != nil {
		for _, input := range slices.Sorted(maps.Keys(q.worker.report.Provenance.Unknown)) {
			notes = append(notes, fmt.Sprintf("%s is unknown: %s.", input, q.worker.report.Provenance.Unknown[input]))
		}
	}
	return notes
}

func (q *inquiry) keysInPlay() []ledger.Key {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(q.result.Next.Entries)), maps.Keys(q.result.Have.Entries))
	for _, rejection := range q.result.Rejected {
		keys = append(keys, rejection.Key)
	}
	slices.SortFunc(keys, ledger.Key.Compare)
	return slices.Compact(keys)
}

// knownKeys are those that the Node has, and those that are written out in any rule or report.
func (q *inquiry) knownKeys() []ledger.Key {
	keys := q.keysInPlay()
	for key := range keysOn(q.node, q.settings.Instance) {
		keys = append(keys, key)
	}
	for _, t := range q.traces {
		keys = append(keys, q.settings.StaticKeys(t.rule)...)
	}
	return keys
}

// keysFor falls back on a label, which a template, a group or the worker may give.
func (q *inquiry) keysFor(name string) []ledger.Key {
	keys := slices.DeleteFunc(q.knownKeys(), func(key ledger.Key) bool { return !key.AnswersTo(name) })
	if len(keys) == 0 {
		return []ledger.Key{q.settings.KeyOf(ledger.Label, name)}
	}
	slices.SortFunc(keys, ledger.Key.Compare)
	return slices.Compact(keys)
}

func (q *inquiry) suggest(name string) string {
	var names []string
	for _, key := range q.knownKeys() {
		names = append(names, key.ShortName())
	}
	slices.Sort(names)
	near := config.Nearest(ledger.Key{Name: name}.ShortName(), names)
	if i := slices.IndexFunc(names, func(known string) bool { return path.Base(known) == path.Base(name) }); i >= 0 {
		near = names[i]
	}
	if near != "" {
		return fmt.Sprintf("; did you mean %s?", near)
	}
	return "."
}

// explain also names the inputs that do not give the key, if it is thorough.
func (q *inquiry) explain(key ledger.Key, thorough bool) Key {
	k := Key{Kind: key.Kind.String(), Name: key.Name}
	k.Value, k.Present = key.ValueOn(q.node)
	next, wanted := q.result.Next.Entries[key]
	_, tracked := q.result.Have.Entries[key]
	switch k.Managed = wanted || tracked; {
	case wanted && (!k.Present || k.Value != next.Value):
		k.Pending = fmt.Sprintf("the master has yet to set it to %q", next.Value)
	case tracked && !wanted && k.Present:
		k.Pending = fmt.Sprintf("the master has yet to remove it (%s)", q.result.Removed[key])
	}
	for _, hold := range q.result.Next.Holds {
		if slices.Contains(hold.Keys, key) {
			k.Hold = &KeyHold{hold.Reason, hold.Cause, hold.Since, hold.Until}
		}
	}
	k.Sources = q.claimants(key, k.Hold != nil)
	if thorough {
		k.Sources = q.withBystanders(key, k.Sources)
	}
	return k
}
