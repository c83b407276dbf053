package plan

import (
	"slices"
	"strings"

	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/ranges"
)

// Disqualification says why a report does not count.
type Disqualification string

// NeedsRewrite is true if the report may well be right, and would count if it were written again.
func (d Disqualification) NeedsRewrite() bool { return d == fromOtherMachine || d == fromOtherNode }

const (
	fromOtherBoot    Disqualification = "it is from another boot"
	fromOtherMachine Disqualification = "it was last written before this machine took over the Node"
	fromOtherNode    Disqualification = "it was last written before this Node was created, and is not known to be from this boot"
	notSelected      Disqualification = "its namespace is not selected"
)

// identifyMachine notices another machine behind the Node, and notes which reports are from before it.
func (p *pass) identifyMachine() {
	for _, report := range p.Reports {
		p.Next.Seen.Reports = max(p.Next.Seen.Reports, report.Revision)
	}
	p.Next.Machine, p.Next.Takeover = p.Have.Machine, p.Have.Takeover
	if uuid := p.Node.Status.NodeInfo.SystemUUID; uuid != "" {
		p.Next.Machine = ranges.Checksum(strings.ToLower(uuid))
	}
	if p.Have.Machine != "" && p.Have.Machine != p.Next.Machine {
		p.takenOver, p.Next.Takeover = true, new(p.Next.Seen.Reports)
		p.Have.Inputs = nil
	}
	p.identified = p.Have.Machine == "" && p.Next.Machine != ""
}

// admitReports picks the reports that describe this machine in this boot, in merge order.
func (p *pass) admitReports() {
	var own *Report
	if i := slices.IndexFunc(p.Reports, p.isWorkers); i >= 0 {
		own = p.Reports[i]
	}
	for _, report := range p.Reports {
		if cause := p.disqualify(report, own); cause != "" {
			p.Ignored[p.originOf(report)] = cause
			if cause.NeedsRewrite() {
				delete(p.Have.Inputs, p.originOf(report)) // It never was this machine's, so it gets no grace.
			}
			continue
		}
		p.Counted = append(p.Counted, report)
		if report == own {
			p.worker = report
		}
	}
	slices.SortFunc(p.Counted, func(a, b *Report) int { return p.compareOrigins(p.originOf(a), p.originOf(b)) })
}

func (p *pass) isWorkers(r *Report) bool { return r.Namespace == p.Namespace && r.Name == p.Node.Name }

func (p *pass) originOf(r *Report) ledger.Origin {
	if p.isWorkers(r) {
		return ledger.Worker
	}
	return ledger.Object(r.Namespace, r.Name)
}

// disqualify says why a report does not count, or "" if it does. Own is the worker's report, if there is one.
func (p *pass) disqualify(report, own *Report) Disqualification {
	if p.Selected != nil {
		if selected, _ := p.Selected(report.Namespace); !selected {
			return notSelected
		}
	}
	boot := p.Node.Status.NodeInfo.BootID
	if boot != "" && report.BootID != "" {
		if report.BootID != boot {
			return fromOtherBoot
		}
		return ""
	}
	// The report does not name its boot, so only its age can tell whose it is.
	_, accepted := p.Have.Inputs[p.originOf(report)]
	switch {
	case accepted && !p.identified || p.writtenInThisBoot(report, own):
		return ""
	case p.Next.Takeover != nil && report.Revision <= *p.Next.Takeover:
		return fromOtherMachine
	case report.Written.Before(p.Node.CreationTimestamp.Time) && p.canDateReports(own):
		return fromOtherNode
	}
	return ""
}

func (p *pass) writtenInThisBoot(report, own *Report) bool {
	return own != nil && own.BootID != "" && own.BootID == p.Node.Status.NodeInfo.BootID &&
		!own.BootTime.IsZero() && !report.Written.Before(own.BootTime)
}

// canDateReports is false where nothing will ever tell an old machine's report from this one's, as with NFD's
// worker, and on a node whose keys were put there before there was a record.
func (p *pass) canDateReports(own *Report) bool {
	if own != nil {
		return own.BootID != "" && !p.inherited()
	}
	return p.Node.Status.NodeInfo.BootID != "" && !p.inherited()
}

// inherited reports whether the node has tracked keys but no record of their origins.
func (p *pass) inherited() bool { return !p.Have.Recorded && len(p.Have.Entries) > 0 && !p.takenOver }

// deselected reports whether the config is known to turn a namespace off.
func (p *pass) deselected(namespace string) bool {
	if p.Selected == nil {
		return false
	}
	selected, known := p.Selected(namespace)
	return known && !selected
}
