package plan

import (
	"slices"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/ledger"
)

// doubtWorker finds what is missing from the worker: its whole report, or some of its inputs.
func (p *pass) doubtWorker() {
	_, expected := p.Have.Inputs[ledger.Worker]
	switch {
	case p.worker != nil:
		p.Next.Inputs[ledger.Worker] = ledger.DigestOf(slices.Values(slices.DeleteFunc(slices.Collect(p.worker.featureNames), isWorkerFeature)))
		p.doubtWorkerInputs(p.worker.Provenance)
		p.doubtFiles(p.worker.Provenance)
		p.doubtCustomRules(p.worker.Provenance)
	case p.deselected(p.Namespace):
	case expected || p.inherited():
		reason := ReportMissing
		if p.Ignored[ledger.Worker] == fromOtherBoot {
			reason = OtherBoot
		}
		if d := p.doubt(ledger.Worker, reason, p.MissingReportGrace, p.ReportCRD); !d.lapsed {
			p.keepWorkerInputs()
		}
	default:
		// No report has come yet, or its grace is over: its features are unknown, but nothing waits for them.
		p.doubts[ledger.Worker] = &doubt{holdID: holdID{ReportMissing, ledger.Worker}, lapsed: true}
	}
}

// keepWorkerInputs carries what is known of feature files, and their deadlines, over a missing report.
func (p *pass) keepWorkerInputs() {
	p.Next.Inputs[ledger.Worker] = ""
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

// doubtCustomRules holds the labels of the worker's rules that matched on a feature file which is now in doubt.
func (p *pass) doubtCustomRules(provenance api.Provenance) {
	for origin, files := range p.Have.Inputs {
		if !isCustomRule(origin) {
			continue
		}
		d := p.strongestDoubt(func(d *doubt) bool { return isFile(d.cause) && files.Has(d.cause.Path()) })
		if d == nil {
			d = p.coveringDoubt(origin)
		}
		if p.through[origin] = d; d != nil && !d.lapsed {
			p.Next.Inputs[origin] = files
		}
	}
	for rule, files := range provenance.Uses {
		if origin := ledger.WorkerInput(rule); p.Next.Inputs[origin] == "" && len(files) > 0 {
			p.Next.Inputs[origin] = ledger.DigestOf(slices.Values(files))
		}
	}
}

func isCustomRule(origin ledger.Origin) bool {
	return origin.Kind() == ledger.FromWorker && (api.Covers(api.CustomRules, origin.Path()) || api.Covers(api.CustomFiles, origin.Path()))
}

func isFile(origin ledger.Origin) bool {
	return origin.Kind() == ledger.FromWorker && api.Covers(api.FeatureFiles, origin.Path())
}

// doubtObjects finds the third parties' reports that the node had and has no more.
// That of a worker in another namespace is one too, but is held as a worker's, though only as a whole.
func (p *pass) doubtObjects() {
	for _, report := range p.Counted {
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
