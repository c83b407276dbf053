package plan

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/rules"
)

// Number is a node's index within one part of a group. A Value of 0 is none.
type Number struct {
	Part  string
	Value int
}

// Standing is how a node stands in a group.
type Standing struct {
	Group *Group
	// Member is true if a rule matches. Undecided is true if none does, but one might.
	Member, Undecided bool
	// Eligible is true if the node should have a number.
	Eligible bool
	// Had is the node's number and part before the plan is written, and Next after.
	Had, Next Number
}

// runGroups decides on membership, and asks for the members' labels. Their numbers come later.
func (p *pass) runGroups() {
	for _, g := range p.Groups {
		p.Next.Seen.Groups = max(p.Next.Seen.Groups, g.Revision)
		member, d := p.matchGroup(g)
		p.Standings = append(p.Standings, Standing{Group: g, Member: member, Undecided: d != nil})
		if g.Invalid != nil {
			d = p.doubt(g.origin(), RuleFailed, Forever, CRD{})
		}
		switch {
		case d != nil:
			p.dependOn(g.origin(), d)
			p.undecided = append(p.undecided, undecided{g.origin(), func(key ledger.Key) bool { return key == g.memberLabel }})
		case member && g.memberLabel.Name != "":
			p.asked = append(p.asked, ask{g.memberLabel, claim{Claim: ledger.Claim{Value: g.memberValue, Origin: g.origin()}}})
			fallthrough
		case member && g.Numbered():
			p.Next.Inputs[g.origin()] = ""
		}
	}
	for origin := range p.Have.Inputs {
		if p.GroupsOn && origin.Kind() == ledger.FromGroup && !p.hasGroup(origin) {
			p.doubt(origin, RuleDeleted, p.RemovalGrace, p.GroupCRD)
		}
	}
}

func (c Cluster) hasGroup(origin ledger.Origin) bool {
	return slices.ContainsFunc(c.Groups, func(g *Group) bool { return g.origin() == origin })
}

// matchGroup returns whether the node is a member, or else the doubt that leaves it open.
func (p *pass) matchGroup(g *Group) (member bool, open *doubt) {
	scope := p.newScope()
	var causes []string
	for _, rule := range g.Rules {
		switch outcome := p.evaluate(g.origin(), rule, scope); {
		case outcome.State == rules.Match && len(p.Counted) > 0:
			return true, nil
		case outcome.State == rules.Match:
			causes = append(causes, string(ledger.Worker))
		case outcome.State == rules.Unknown:
			causes = append(causes, outcome.Causes...)
		case outcome.State == rules.Failed:
			cause := string(p.fail(g.origin(), Failure{&g.RuleSet, rule, outcome.Err}).cause)
			causes = append(causes, cause)
			scope.Withhold(cause, func(name string, _ bool) bool { return rule.MayGive(name) })
		}
	}
	if d := p.doubtBehind(causes); d != nil && !d.lapsed {
		return false, d
	}
	return false, nil
}

// number asks for the groups' index labels, and has decide settle them. It runs after all other keys are settled,
// because the part depends on them: a node that changes its part loses its number in the same write.
func (p *pass) number(decide func()) {
	for i, s := range p.Standings {
		if s.Group.Numbered() {
			p.wantNumber(&p.Standings[i])
		}
	}
	decide()
	for i, s := range p.Standings {
		if s.Group.Numbered() {
			p.Standings[i].Next = p.numberIn(p.Next, s.Group)
		}
	}
}

func (p *pass) wantNumber(s *Standing) {
	g := s.Group
	s.Had, s.Next.Part = p.numberIn(p.Have, g), p.partIn(p.Next, g)
	s.Eligible = (s.Member || s.Undecided && s.Had.Value > 0) && p.readyEnough()
	number := 0
	if given, found := p.Numbers[g.Name]; found && given.Part == s.Next.Part {
		number = given.Value
	} else if s.Had.Part == s.Next.Part {
		number = s.Had.Value
	}
	p.claimDoubts[claimID{g.indexLabel, g.origin()}] = nil
	if s.Eligible && number > 0 {
		p.want(g.indexLabel, claim{Claim: ledger.Claim{Value: strconv.Itoa(number), Origin: g.origin()}, doubt: p.through[g.origin()]})
	}
	// The number is this group's now, whether it came from a lost record or from the group under an earlier name.
	if s.Had.Value > 0 && (s.Member || s.Undecided) {
		p.claimDoubts[claimID{g.indexLabel, p.Have.Entries[g.indexLabel].Origin}] = nil
	}
}

func (p *pass) numberIn(l *ledger.Ledger, g *Group) Number {
	number := Number{Part: p.partIn(l, g)}
	if entry := l.Entries[g.indexLabel]; entry.Origin.Kind() == ledger.FromGroup || entry.Origin == ledger.Unexplained {
		value, _ := strconv.Atoi(entry.Value)
		number.Value = max(value, 0)
	}
	return number
}

// partIn returns the values of the labels that divide a group, as they are with a ledger.
func (p *pass) partIn(l *ledger.Ledger, g *Group) string {
	valueOf := func(name string) (string, bool) {
		key := ledger.Key{Kind: ledger.Label, Name: name}
		entry, managed := l.Entries[key]
		if _, wasManaged := p.Have.Entries[key]; managed || wasManaged {
			return entry.Value, managed
		}
		return key.ValueOn(p.Node)
	}
	values := make([]string, len(g.indexBy))
	for i, name := range g.indexBy {
		var found bool
		if values[i], found = valueOf(name); !found {
			values[i], _ = valueOf(ledger.DefaultPrefix + name)
		}
	}
	return strings.Join(values, ",")
}

// readyEnough is false once the node has not been Ready for longer than the grace.
func (p *pass) readyEnough() bool {
	for _, condition := range p.Node.Status.Conditions {
		if condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionTrue && p.RemovalGrace != Forever {
			until := condition.LastTransitionTime.Add(p.RemovalGrace)
			if !p.Now.Before(until) {
				return false
			}
			p.planAgainBy(until)
		}
	}
	return true
}
