package plan

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/ledger"
)

var (
	errForeign       = errors.New("the Node already has this key, and restrictions.allowOverwrite is false")
	errOtherInstance = errors.New("another instance manages this key with another value")
)

// retain decides, for each key that the node has or should have, whether it is set, held or removed.
func (p *pass) retain() {
	others, indexLabels := p.Instance.Others(p.Node), map[ledger.Key]bool{}
	decide := func(key ledger.Key) {
		if had, tracked := p.Have.Entries[key]; tracked {
			p.settle(key, had, others)
		} else if claims := p.wants[key]; len(claims) > 0 {
			p.adopt(key, entryOf(claims), others)
		}
	}
	for _, g := range p.Groups {
		if g.Numbered() {
			indexLabels[g.indexLabel] = true
		}
	}
	for key := range p.Have.Entries {
		if _, wanted := p.wants[key]; !wanted {
			p.wants[key] = nil
		}
	}
	for key := range p.wants {
		if !indexLabels[key] {
			decide(key)
		}
	}
	p.number(func() {
		for key := range indexLabels {
			decide(key)
		}
	})
	slices.SortFunc(p.Repaired, ledger.Key.Compare)
}

// entryOf returns the entry in which the last claim wins.
func entryOf(claims []claim) ledger.Entry {
	winner := claims[len(claims)-1]
	entry := ledger.Entry{Claim: winner.Claim, Rank: winner.rank}
	for _, c := range claims[:len(claims)-1] {
		entry.Overridden = append(entry.Overridden, c.Claim)
	}
	return entry
}

// adopt starts to manage a key, unless it is someone else's.
func (p *pass) adopt(key ledger.Key, entry ledger.Entry, others map[ledger.Key]string) {
	theirs, shared := others[key]
	_, taken := key.ValueOn(p.Node)
	switch {
	case shared && theirs != entry.Value:
		p.reject(key, entry.Origin, errOtherInstance)
	case !shared && taken && p.ProtectForeignKeys:
		p.reject(key, entry.Origin, errForeign)
	default:
		p.Next.Entries[key] = entry
	}
}

// settle decides on a key that is already managed.
func (p *pass) settle(key ledger.Key, had ledger.Entry, others map[ledger.Key]string) {
	claims, removal := p.claimsOn(key, had)
	if len(claims) == 0 {
		p.Removed[key] = removal
		return
	}
	next := entryOf(claims)
	actual, found := key.ValueOn(p.Node)
	if theirs, shared := others[key]; shared && found && actual == theirs && theirs != had.Value && theirs != next.Value {
		return // Another instance has changed a key that both managed. Letting go avoids a fight.
	}
	if next.Value == had.Value && (!found || actual != had.Value) {
		p.Repaired = append(p.Repaired, key)
	}
	if d := claims[len(claims)-1].doubt; d != nil {
		hold := p.hold(d)
		hold.Keys = append(hold.Keys, key)
	}
	p.Next.Entries[key] = next
}

// claimsOn returns the claims of the present inputs on a key, among those that inputs in doubt made before.
// If there are none, it says why the key may go.
func (p *pass) claimsOn(key ledger.Key, had ledger.Entry) ([]claim, Removal) {
	claims, removal := p.wants[key], NoLongerWanted
	switch {
	case p.released(key):
		p.Released = append(p.Released, key)
		return claims, Released
	case p.takenOver:
		removal = MachineChanged
	default:
		for _, old := range append(slices.Clip(had.Overridden), had.Claim) {
			claims, removal = p.carry(key, old, claims)
		}
	}
	if (len(claims) == 0 || claims[len(claims)-1].Value != had.Value) && p.protects(key) {
		id := holdID{Protected, had.Origin}
		claims = append(withoutOrigin(claims, had.Origin), held(had.Claim, &doubt{holdID: id, since: p.since(id)}))
	}
	return claims, removal
}

// held lists a taint after those that rules ask for now.
func held(old ledger.Claim, d *doubt) claim { return claim{Claim: old, rank: math.MaxInt, doubt: d} }

// carry adds an earlier claim in its place among claims if its input is in doubt, and otherwise says why it ends.
func (p *pass) carry(key ledger.Key, old ledger.Claim, claims []claim) ([]claim, Removal) {
	if slices.ContainsFunc(claims, func(c claim) bool { return c.Origin == old.Origin }) {
		return claims, NoLongerWanted
	}
	place, replaced := slices.BinarySearchFunc(claims, old.Origin, func(c claim, origin ledger.Origin) int {
		return p.compareOrigins(c.Origin, origin)
	})
	if replaced {
		return claims, NoLongerWanted
	}
	if p.Permits(key, old.Origin) != nil || p.unlabelled(old.Origin) {
		return claims, TurnedOff
	}
	d, decided := p.claimDoubts[claimID{key, old.Origin}]
	if !decided && old.Origin == ledger.Unexplained {
		d, place = p.doubtAboutUnexplained(key, claims)
	} else if !decided {
		d = p.doubtAbout(old.Origin)
	}
	if d != nil && !d.lapsed {
		return slices.Insert(claims, place, held(old, d)), ""
	}
	if heir, found := p.heirOf(old.Origin, key); found && !decided {
		return p.carry(key, ledger.Claim{Value: old.Value, Origin: heir}, claims)
	}
	if d != nil {
		return claims, GraceExpired
	}
	return claims, NoLongerWanted
}

func (p *pass) unlabelled(origin ledger.Origin) bool {
	return p.worker != nil && origin.Kind() == ledger.FromWorker &&
		slices.ContainsFunc(p.worker.Provenance.Unlabelled, func(scope string) bool { return api.Covers(scope, origin.Path()) })
}

// doubtAbout returns the doubt that keeps an origin from speaking for itself, or nil.
func (p *pass) doubtAbout(origin ledger.Origin) *doubt {
	switch {
	case p.through[origin] != nil:
		return p.through[origin]
	case origin == ledger.Worker:
		// The report did not say which input was behind the key, so it may be any.
		return p.strongestDoubt(func(d *doubt) bool { return d.cause.Kind() == ledger.FromWorker })
	case origin.Kind() == ledger.FromWorker:
		return p.coveringDoubt(origin)
	}
	return p.doubts[origin]
}

// doubtAboutUnexplained holds a key that an input in doubt may be behind, and returns its place among claims.
func (p *pass) doubtAboutUnexplained(key ledger.Key, claims []claim) (d *doubt, place int) {
	open := func(d *doubt) bool { return !d.lapsed && d.cause != ledger.Unexplained }
	if len(claims) > 0 {
		had, winner := p.Have.Entries[key], claims[len(claims)-1]
		if had.Origin == ledger.Unexplained && had.Value != winner.Value {
			if d = p.strongestDoubt(func(d *doubt) bool { return open(d) && p.compareOrigins(d.cause, winner.Origin) > 0 }); d != nil {
				return d, len(claims)
			}
		}
		// The key is explained. Only the worker, if it has yet to speak, may be behind it as well.
		return p.strongestDoubt(func(d *doubt) bool {
			return open(d) && d.cause.Kind() == ledger.FromWorker && claims[0].Origin.Kind() != ledger.FromWorker
		}), 0
	}
	if d = p.strongestDoubt(open); d != nil {
		return d, 0
	}
	if d = p.doubts[ledger.Unexplained]; d == nil {
		d = p.doubt(ledger.Unexplained, Unexplained, p.RemovalGrace, p.ReportCRD)
	}
	return d, 0
}

func (p *pass) protects(key ledger.Key) bool {
	name, _, _ := strings.Cut(key.Name, ":")
	return p.Protected != nil && p.Protected.MatchString(name)
}

func (p *pass) released(key ledger.Key) bool {
	return slices.ContainsFunc(p.Have.Release, func(name string) bool {
		return name == "*" || key.AnswersTo(name) ||
			slices.ContainsFunc(p.Have.Holds, func(h ledger.Hold) bool { return string(h.Reason) == name && slices.Contains(h.Keys, key) })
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
