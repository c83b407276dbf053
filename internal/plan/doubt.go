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
	Unexplained   ledger.Reason = "Unexplained"
	OverLimit     ledger.Reason = "OverLimit"
	Protected     ledger.Reason = "Protected"
)

// Reasons lists every reason for a hold.
var Reasons = []ledger.Reason{
	ReportMissing, OtherBoot, CRDMissing, InputUnknown, FileVanished, ObjectDeleted, Unexplained, OverLimit, Protected,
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
		if p.Deadline.IsZero() || d.until.Before(p.Deadline) {
			p.Deadline = d.until
		}
		p.hold(d) // Even with no keys, so that the deadline is stored.
	}
	if digest, known := p.Have.Inputs[cause]; known {
		p.Next.Inputs[cause] = digest
	}
	return d
}

// doubtWorker finds what is missing from the worker: its whole report, or some of its inputs.
func (p *pass) doubtWorker() {
	_, expected := p.Have.Inputs[ledger.Worker]
	switch {
	case p.worker != nil:
		p.Next.Inputs[ledger.Worker] = ""
		p.doubtWorkerInputs(p.worker.Provenance)
		p.doubtFiles(p.worker.Provenance)
	case p.deselected(p.Namespace):
	case expected || p.inherited():
		reason := ReportMissing
		if p.Ignored[ledger.Worker] == fromOtherBoot {
			reason = OtherBoot
		}
		if d := p.doubt(ledger.Worker, reason, p.MissingReportGrace, p.ReportCRD); !d.lapsed {
			p.Next.Inputs[ledger.Worker] = ""
			p.keepWorkerInputs()
		}
	default:
		// No report has come yet, or its grace is over: its features are unknown, but nothing waits for them.
		p.doubts[ledger.Worker] = &doubt{holdID: holdID{ReportMissing, ledger.Worker}, lapsed: true}
	}
}

// keepWorkerInputs carries what is known of feature files, and their deadlines, over a missing report.
func (p *pass) keepWorkerInputs() {
	for origin, digest := range p.Have.Inputs {
		if origin.Kind() == ledger.FromWorker {
			p.Next.Inputs[origin] = digest
		}
	}
	for _, hold := range p.Have.Holds {
		if hold.Reason == FileVanished {
			p.hold(&doubt{holdID: holdID{hold.Reason, hold.Cause}, since: hold.Since})
		}
	}
}

func (p *pass) doubtWorkerInputs(provenance api.Provenance) {
	for input := range provenance.Unknown {
		p.doubt(ledger.WorkerInput(input), InputUnknown, Forever, CRD{})
	}
	thisBoot := ledger.DigestOf(slices.Values([]string{p.worker.BootID}))
	for feature, found := range provenance.Fixed {
		origin := ledger.WorkerInput(feature)
		if found {
			p.Next.Inputs[origin] = thisBoot
		} else if p.worker.BootID != "" && p.Have.Inputs[origin] == thisBoot {
			p.doubt(origin, InputUnknown, Forever, CRD{})
		}
	}
}

func (p *pass) doubtFiles(provenance api.Provenance) {
	for file, elements := range provenance.Files {
		p.Next.Inputs[ledger.WorkerInput(file)] = ledger.DigestOf(slices.Values(elements))
	}
	for origin, digest := range p.Have.Inputs {
		_, present := p.Next.Inputs[origin]
		switch {
		case present || !isFile(origin):
		case p.coveringDoubt(origin) != nil:
			p.Next.Inputs[origin] = digest
		case provenance.Files != nil:
			p.doubt(origin, FileVanished, p.RemovalGrace, p.ReportCRD)
		}
	}
}

func isFile(origin ledger.Origin) bool {
	return origin.Kind() == ledger.FromWorker && api.Covers(api.FeatureFiles, origin.Path())
}

// doubtObjects finds the third parties' reports that the node had and has no more.
// That of a worker in another namespace is one too, but is held as a worker's, though only as a whole.
func (p *pass) doubtObjects() {
	for _, report := range p.counted {
		if report == p.worker {
			continue
		}
		if len(report.Provenance.Unknown) > 0 {
			p.doubt(p.originOf(report), InputUnknown, Forever, CRD{})
		}
		p.Next.Inputs[p.originOf(report)] = ledger.DigestOf(report.names)
	}
	for origin, names := range p.Have.Inputs {
		namespace, _ := origin.Parts()
		_, present := p.Next.Inputs[origin]
		switch {
		case present || origin.Kind() != ledger.FromObject || p.deselected(namespace):
		case names.Has(workerMark):
			p.doubt(origin, ReportMissing, p.MissingReportGrace, p.ReportCRD)
		default:
			p.doubt(origin, ObjectDeleted, p.RemovalGrace, p.ReportCRD)
		}
	}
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
