package plan

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/holdfast-k8s/holdfast/internal/ledger"
)

var (
	errForeign       = errors.New("the Node already has this key, and restrictions.allowOverwrite is false")
	errOtherInstance = errors.New("another instance manages this key with another value")
)

// retain decides, for each key that the node has or should have, whether it is set, held or removed.
func (p *pass) retain() {
	others := p.Instance.Others(p.Node)
	for key, w := range p.wants {
		if _, tracked := p.Have.Entries[key]; !tracked {
			p.adopt(key, w, others)
		}
	}
	for key, had := range p.Have.Entries {
		p.settle(key, had, others)
	}
	slices.SortFunc(p.Repaired, ledger.Key.Compare)
}

// adopt starts to manage a key, unless it is someone else's.
func (p *pass) adopt(key ledger.Key, w want, others map[ledger.Key]string) {
	theirs, shared := others[key]
	_, taken := key.ValueOn(p.Node)
	switch {
	case shared && theirs != w.Value:
		p.reject(key, errOtherInstance)
	case !shared && taken && p.ProtectForeignKeys:
		p.reject(key, errForeign)
	default:
		p.Next.Entries[key] = w.Entry
	}
}

// settle decides on a key that is already managed.
func (p *pass) settle(key ledger.Key, had ledger.Entry, others map[ledger.Key]string) {
	w, wanted := p.wants[key]
	next := w.Entry
	d, removal := p.holdFor(key, had)
	if d != nil {
		next, wanted = had, true
		next.Rank = math.MaxInt // Held taints are listed last.
	}
	if !wanted {
		p.Removed[key] = removal
		return
	}
	actual, found := key.ValueOn(p.Node)
	if theirs, shared := others[key]; shared && found && actual == theirs && theirs != had.Value && theirs != next.Value {
		return // Another instance has changed a key that both managed. Letting go avoids a fight.
	}
	if next.Value == had.Value && (!found || actual != had.Value) {
		p.Repaired = append(p.Repaired, key)
	}
	if d != nil {
		hold := p.hold(d)
		hold.Keys = append(hold.Keys, key)
	}
	p.Next.Entries[key] = next
}

// holdFor returns what holds a key at its value. If nothing does, it returns why the key may go.
func (p *pass) holdFor(key ledger.Key, had ledger.Entry) (*doubt, Removal) {
	if p.released(key) {
		return nil, Released
	}
	var d *doubt
	removal := NoLongerWanted
	switch {
	case p.takenOver:
		removal = MachineChanged
	case p.permits(key, had.Origin) != nil:
		removal = TurnedOff
	default:
		d = p.doubtAbout(key, had)
	}
	if d != nil && !d.lapsed {
		return d, ""
	}
	if d != nil {
		removal = GraceExpired
	}
	if w, wanted := p.wants[key]; (!wanted || w.Value != had.Value) && p.protects(key) {
		id := holdID{Protected, had.Origin}
		return &doubt{holdID: id, since: p.since(id)}, ""
	}
	return nil, removal
}

// doubtAbout returns the doubt that keeps the present inputs from deciding on a key.
func (p *pass) doubtAbout(key ledger.Key, had ledger.Entry) *doubt {
	w, wanted := p.wants[key]
	if had.Origin == ledger.Unexplained {
		return p.doubtAboutUnexplained(had, w, wanted)
	}
	if wanted && p.compareOrigins(w.Origin, had.Origin) >= 0 {
		return nil
	}
	switch {
	case had.Origin == ledger.Worker:
		// The report did not say which input was behind the key, so it may be any.
		return p.strongestDoubt(func(d *doubt) bool { return d.cause.Kind() == ledger.FromWorker })
	case had.Origin.Kind() == ledger.FromWorker:
		return p.coveringDoubt(had.Origin)
	}
	return p.doubts[had.Origin]
}

func (p *pass) doubtAboutUnexplained(had ledger.Entry, w want, wanted bool) *doubt {
	if wanted && w.Value == had.Value {
		return nil
	}
	d := p.strongestDoubt(func(d *doubt) bool {
		return !d.lapsed && d.cause != ledger.Unexplained && (!wanted || p.compareOrigins(d.cause, w.Origin) > 0)
	})
	switch {
	case d != nil || wanted:
		return d
	case p.doubts[ledger.Unexplained] != nil:
		return p.doubts[ledger.Unexplained]
	}
	return p.doubt(ledger.Unexplained, Unexplained, p.RemovalGrace, p.ReportCRD)
}

func (p *pass) protects(key ledger.Key) bool {
	name, _, _ := strings.Cut(key.Name, ":")
	return p.Protected != nil && p.Protected.MatchString(name)
}

func (p *pass) released(key ledger.Key) bool {
	withoutEffect, _, _ := strings.Cut(key.Name, ":")
	return slices.ContainsFunc(p.Have.Release, func(name string) bool {
		return name == "*" || name == key.Name || name == withoutEffect || ledger.DefaultPrefix+name == key.Name
	})
}

// hold returns the hold of a doubt, making it if need be.
func (p *pass) hold(d *doubt) *ledger.Hold {
	if p.holds[d.holdID] == nil {
		p.holds[d.holdID] = &ledger.Hold{Reason: d.reason, Cause: d.cause, Since: d.since, Until: d.until}
	}
	return p.holds[d.holdID]
}

// finishHolds puts the holds in a fixed order, so that equal plans give equal annotations.
func (p *pass) finishHolds() {
	for _, hold := range p.holds {
		slices.SortFunc(hold.Keys, ledger.Key.Compare)
		p.Next.Holds = append(p.Next.Holds, *hold)
	}
	slices.SortFunc(p.Next.Holds, func(a, b ledger.Hold) int {
		return cmp.Or(cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Reason, b.Reason))
	})
	slices.Sort(p.Expired)
}
