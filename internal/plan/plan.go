// Package plan decides what Holdfast keeps on a Node. It is one pure function: the master writes what it
// says, and the command line shows it. docs/retention.md states the contract that it keeps.
package plan

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/rules"
)

// Input is all that the plan of one node depends on.
type Input struct {
	Node *corev1.Node
	// Earlier, if not nil, is the node's annotations after the last plan. It mends edited tracking annotations.
	Earlier map[string]string
	// Reports are the node's NodeFeatures, in any order.
	Reports []*Report
	Cluster
	// Numbers has, by the name of the group, the numbers that the node is given. It keeps any other that it has.
	Numbers map[string]Number
	Now     time.Time
	// Frozen keeps every deadline from passing, for when the inputs may be out of date.
	Frozen bool
	// Trace, if not nil, is shown each rule just before it is evaluated.
	Trace func(ledger.Origin, *rules.Rule, *rules.Scope)
}

// Cluster is the part of the input that all nodes share.
type Cluster struct {
	// RuleSets and Groups are sorted by name. GroupsOn is false if the config turns groups off.
	RuleSets []*RuleSet
	Groups   []*Group
	GroupsOn bool

	ReportCRD, RuleCRD, GroupCRD CRD
	// Measure, if not nil, is called before each NodeFeatureRule is evaluated, and done after.
	Measure func(ruleSet string) (done func())
	// Selected, if not nil, says whether reports from a namespace count.
	Selected func(namespace string) (selected, known bool)
}

// CRD is the state of one custom resource definition.
type CRD struct {
	// Missing is also true while it is terminating.
	Missing bool
	// Created is when it was created, or came back. No grace period starts earlier.
	Created time.Time
}

// Result is a node's plan, with the reasons for it.
type Result struct {
	Have, Next *ledger.Ledger
	// Patches are the writes that take the node from Have to Next.
	Patches []ledger.Patch
	// Removed has the keys that go, each with the cause.
	Removed map[ledger.Key]Removal
	// Repaired has the keys that someone else changed or removed.
	Repaired []ledger.Key
	// Released has the keys that the release annotation names.
	Released []ledger.Key
	Rejected []Rejection
	Failures []Failure
	// Undecided has the rules and groups whose outcome depends on something unknown.
	Undecided []ledger.Origin
	// Standings has one for each of the input's groups.
	Standings []Standing
	// Counted are the reports that count, in the order in which they are merged.
	Counted []*Report
	// Ignored has the reports that do not count, each with the cause.
	Ignored map[ledger.Origin]Disqualification
	// Expired has the inputs whose deadline passed in this plan. A writer must confirm that they are still gone.
	Expired []ledger.Origin
	// Deadline is when the plan changes with no change of input, or zero for never.
	Deadline time.Time
}

// Removal is the cause of a key's removal.
type Removal string

// The causes that the contract allows.
const (
	NoLongerWanted Removal = "InputChanged"
	TurnedOff      Removal = "ConfigChanged"
	GraceExpired   Removal = "GraceExpired"
	Released       Removal = "Released"
	MachineChanged Removal = "MachineChanged"
)

// Removals lists every cause.
var Removals = []Removal{NoLongerWanted, TurnedOff, GraceExpired, Released, MachineChanged}

// Rejection is a key that an input asks for and does not get.
type Rejection struct {
	Key    ledger.Key
	Origin ledger.Origin
	Cause  error
}

// pass is the working state of one plan.
type pass struct {
	*Settings
	Input
	Result

	// takenOver is true in the first plan after another machine took over the Node.
	takenOver bool
	// identified is true in the first plan in which the Node says what machine it is.
	identified bool
	// cautious keeps rules from adding a NoExecute taint on a missing backreference, and tempted says that one would.
	cautious, tempted bool
	// worker is the worker's report, if it counts.
	worker *Report
	doubts map[ledger.Origin]*doubt
	// through has the doubt that makes a rule's outcome unknown, and claimDoubts that about a single claim.
	// A nil among the latter says that nothing holds the claim.
	through     map[ledger.Origin]*doubt
	claimDoubts map[claimID]*doubt
	undecided   []undecided
	gaps        []rules.Gap
	scope       *rules.Scope
	// asked has what the present inputs ask for, unchecked, in the order of precedence.
	asked []ask
	// wants has the claims on each key, the last of which wins.
	wants map[ledger.Key][]claim
	holds map[holdID]*ledger.Hold
}

// Scope returns what a node's first rule sees.
func (s *Settings) Scope(in Input) *rules.Scope { return s.run(in, false).newScope() }

// Plan returns what a node should have, given its inputs, what it has now, and the time.
func (s *Settings) Plan(in Input) Result {
	p := s.run(in, false)
	// Keys that nothing explains show that an input is missing, and with the record went what it gave to rules.
	if p.tempted && slices.ContainsFunc(slices.Collect(maps.Values(p.Next.Entries)), func(e ledger.Entry) bool { return e.Origin == ledger.Unexplained }) {
		p = s.run(in, true)
	}
	return p.Result
}

func (s *Settings) run(in Input, cautious bool) *pass {
	// Most keys are the labels of reports, and growing the maps would cost more than filling them.
	keys := 16
	for _, report := range in.Reports {
		keys += len(report.Spec.Labels)
	}
	p := &pass{
		Settings: s, Input: in, cautious: cautious,
		Result: Result{
			Have:    s.Instance.Read(s.Instance.WithTracking(in.Node, in.Earlier)),
			Next:    &ledger.Ledger{Entries: make(map[ledger.Key]ledger.Entry, keys), Inputs: map[ledger.Origin]ledger.Digest{}},
			Removed: map[ledger.Key]Removal{},
			Ignored: map[ledger.Origin]Disqualification{},
		},
		doubts:      map[ledger.Origin]*doubt{},
		through:     map[ledger.Origin]*doubt{},
		claimDoubts: map[claimID]*doubt{},
		asked:       make([]ask, 0, keys),
		wants:       make(map[ledger.Key][]claim, keys),
		holds:       map[holdID]*ledger.Hold{},
	}
	p.identifyMachine()
	p.admitReports()
	p.doubtWorker()
	p.doubtObjects()
	p.findGaps()
	p.scope = p.newScope()
	p.askForReportLabels()
	p.runRules()
	p.runGroups()
	p.checkAsked()
	p.limitWants()
	p.retain()
	p.finishHolds()
	p.sortRejected()
	if p.worker != nil {
		p.Next.Lift = s.StartupTaint
	}
	p.Patches = s.Instance.Patches(in.Node, p.Have, p.Next)
	return p
}

func (p *pass) planAgainBy(deadline time.Time) {
	if p.Deadline.IsZero() || deadline.Before(p.Deadline) {
		p.Deadline = deadline
	}
}
