package plan

import (
	"maps"
	"slices"
	"time"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/ledger"
)

// Why keys are held. These words are stored on Nodes and label metrics.
const (
	ReportMissing ledger.Reason = "ReportMissing"
	OtherBoot     ledger.Reason = "ReportFromOtherBoot"
	CRDMissing    ledger.Reason = "CRDMissing"
	InputUnknown  ledger.Reason = "InputUnknown"
	FileVanished  ledger.Reason = "FeatureFileVanished"
	ObjectDeleted ledger.Reason = "NodeFeatureDeleted"
	RuleDeleted   ledger.Reason = "RuleDeleted"
	RuleFailed    ledger.Reason = "RuleFailed"
	Unexplained   ledger.Reason = "Unexplained"
	OverLimit     ledger.Reason = "OverLimit"
	Protected     ledger.Reason = "Protected"
)

// Reasons lists every reason for a hold.
var Reasons = []ledger.Reason{
	ReportMissing, OtherBoot, CRDMissing, InputUnknown, FileVanished, ObjectDeleted, RuleDeleted, RuleFailed,
	Unexplained, OverLimit, Protected,
}

type holdID struct {
	reason ledger.Reason
	cause  ledger.Origin
}

// doubt is an input that is neither present nor known to be absent. It holds what depends on it until it lapses.
type doubt struct {
	holdID
	since, until time.Time
	lapsed       bool
}

// since returns when a hold began: as recorded, or now.
func (p *pass) since(id holdID) time.Time {
	missing := func(reason ledger.Reason) bool { return reason == ReportMissing || reason == OtherBoot }
	for _, hold := range p.Have.Holds {
		if hold.Cause == id.cause && (hold.Reason == id.reason || missing(hold.Reason) && missing(id.reason)) {
			return hold.Since
		}
	}
	return p.Now.Truncate(time.Millisecond)
}

// doubt puts an input in doubt for a grace period. While the CRD that the input lives in is away, no deadline runs.
func (p *pass) doubt(cause ledger.Origin, reason ledger.Reason, grace time.Duration, crd CRD) *doubt {
	if crd.Missing {
		reason, grace = CRDMissing, Forever
	}
	d := &doubt{holdID: holdID{reason, cause}}
	d.since = p.since(d.holdID)
	p.doubts[cause] = d
	if grace != Forever {
		d.until = d.since.Add(grace)
		// With no grace the clocks of master and API server must not matter.
		if crd.Created.After(d.since) && grace > 0 {
			d.until = crd.Created.Add(grace)
		}
		if d.lapsed = !p.Frozen && !p.Now.Before(d.until); d.lapsed {
			p.Expired = append(p.Expired, cause)
			return d
		}
		p.planAgainBy(d.until)
		p.hold(d) // Even with no keys, so that the deadline is stored.
	}
	if digest, known := p.Have.Inputs[cause]; known {
		p.Next.Inputs[cause] = digest
	}
	return d
}

// coveringDoubt returns the doubt about an input of the worker, or about a path above it.
func (p *pass) coveringDoubt(origin ledger.Origin) *doubt {
	return p.strongestDoubt(func(d *doubt) bool {
		return d.cause == ledger.Worker || d.cause.Kind() == ledger.FromWorker && api.Covers(d.cause.Path(), origin.Path())
	})
}

// strongestDoubt returns, of the doubts that apply, the one that lasts longest.
func (p *pass) strongestDoubt(applies func(*doubt) bool) *doubt {
	if len(p.doubts) == 0 {
		return nil
	}
	var strongest *doubt
	for _, cause := range slices.Sorted(maps.Keys(p.doubts)) {
		if d := p.doubts[cause]; applies(d) && d.outlasts(strongest) {
			strongest = d
		}
	}
	return strongest
}

func (d *doubt) outlasts(other *doubt) bool {
	switch {
	case other == nil:
		return true
	case d.lapsed || other.lapsed:
		return !d.lapsed
	case d.until.IsZero() || other.until.IsZero():
		return !other.until.IsZero()
	}
	return d.until.After(other.until)
}
