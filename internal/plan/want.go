package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/holdfast-k8s/holdfast/internal/ledger"
)

// claim is what one input asks for under a key.
type claim struct {
	ledger.Claim
	rank int
	// typed is true if the value is written out in a rule, and owes nothing to the node.
	typed bool
	// doubt is set if the input is in doubt, and the claim is the one that it made before.
	doubt *doubt
}

type claimID struct {
	key    ledger.Key
	origin ledger.Origin
}

type ask struct {
	key ledger.Key
	claim
}

func (a ask) isReference() bool {
	return strings.HasPrefix(a.Value, "@") && (a.key.Kind == ledger.Label || a.key.Kind == ledger.Resource)
}

func (p *pass) askForReportLabels() {
	for _, report := range p.Counted {
		origin := p.originOf(report)
		if report == p.worker {
			p.askForOverridden(report.Provenance.Overridden)
		}
		p.askForAll(ledger.Label, report.Spec.Labels, func(name string) ledger.Origin {
			if report == p.worker {
				return ledger.WorkerInput(report.Provenance.Labels[name])
			}
			return origin
		})
	}
}

// askForOverridden adds the claims that lost within the worker, so that they can hold a key too.
func (p *pass) askForOverridden(byInput map[string]map[string]string) {
	inputs := slices.SortedFunc(maps.Keys(byInput), func(a, b string) int {
		return cmp.Or(p.compareOrigins(ledger.WorkerInput(a), ledger.WorkerInput(b)), cmp.Compare(a, b))
	})
	for _, input := range inputs {
		p.askForAll(ledger.Label, byInput[input], func(string) ledger.Origin { return ledger.WorkerInput(input) })
	}
}

// askForAll adds one input's keys over those of earlier inputs. If it has a key in both spellings, the prefixed one wins.
func (p *pass) askForAll(kind ledger.Kind, values map[string]string, originOf func(name string) ledger.Origin) {
	for name, value := range values {
		key := p.KeyOf(kind, name)
		if _, both := values[key.Name]; key.Name == name || !both {
			p.asked = append(p.asked, ask{key, claim{Claim: ledger.Claim{Value: value, Origin: originOf(name)}}})
		}
	}
}

// ErrNoSuchAttribute rejects a key whose value is an "@" reference.
var ErrNoSuchAttribute = errors.New("names no attribute of this node")

// checkAsked turns what was asked for into claims. References are resolved now that every rule has run.
func (p *pass) checkAsked() {
	for _, a := range p.asked {
		if !a.isReference() {
			p.want(a.key, a.claim)
			continue
		}
		switch value, found, causes := p.scope.Resolve(a.Value[1:]); {
		case causes != nil:
			p.claimDoubts[claimID{a.key, a.Origin}] = p.doubtBehind(causes)
		case found:
			a.Value = value
			p.want(a.key, a.claim)
		default:
			p.reject(a.key, a.Origin, fmt.Errorf("%.80q %w", a.Value, ErrNoSuchAttribute))
		}
	}
}

// want adds a claim, unless the config or the API server would refuse it. A bad claim overrides nothing.
func (p *pass) want(key ledger.Key, c claim) {
	err := p.Permits(key, c.Origin)
	if err == nil && !p.isStoredLabel(key, c.Value) {
		c.Value, err = canonical(key, c.Value)
	}
	if err == nil {
		p.wants[key] = append(withoutOrigin(p.wants[key], c.Origin), c)
		return
	}
	p.reject(key, c.Origin, err)
	// A slip in a rule's value must not take the label away.
	if id := (holdID{RuleFailed, c.Origin}); c.typed && p.Have != nil {
		p.claimDoubts[claimID{key, c.Origin}] = &doubt{holdID: id, since: p.since(id)}
	}
}

// isStoredLabel saves checking again what the API server has taken, which would be a quarter of a plan's time.
func (p *pass) isStoredLabel(key ledger.Key, value string) bool {
	if key.Kind != ledger.Label || p.Node == nil {
		return false
	}
	stored, found := p.Node.Labels[key.Name]
	return found && stored == value
}

func (p *pass) sortRejected() {
	slices.SortFunc(p.Rejected, func(a, b Rejection) int { return cmp.Or(a.Key.Compare(b.Key), cmp.Compare(a.Origin, b.Origin)) })
}

func withoutOrigin(claims []claim, origin ledger.Origin) []claim {
	return slices.DeleteFunc(claims, func(c claim) bool { return c.Origin == origin })
}

func (p *pass) reject(key ledger.Key, origin ledger.Origin, cause error) {
	if !errors.Is(cause, errTurnedOff) {
		p.Rejected = append(p.Rejected, Rejection{key, origin, cause})
	}
}
