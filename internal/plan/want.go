package plan

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/ledger"
)

// want is what the present inputs ask for under a key.
type want struct {
	ledger.Entry
}

func (p *pass) wantReportLabels() {
	for _, report := range p.counted {
		origin := p.originOf(report)
		if report != p.worker && p.DenyNodeFeatureLabels {
			continue
		}
		p.wantAll(ledger.Label, report.Spec.Labels, func(name string) ledger.Origin {
			if report == p.worker {
				return ledger.WorkerInput(report.Provenance.Labels[name])
			}
			return origin
		})
	}
}

// wantAll adds one input's keys over those of earlier inputs. If it has a key in both spellings, the prefixed one wins.
func (p *pass) wantAll(kind ledger.Kind, values map[string]string, originOf func(name string) ledger.Origin) {
	for name, value := range values {
		key := ledger.Key{Kind: kind, Name: name}
		if !p.DisableAutoPrefix && !strings.Contains(name, "/") {
			key.Name = ledger.DefaultPrefix + name
			if _, both := values[key.Name]; both {
				continue
			}
		}
		p.wants[key] = want{Entry: ledger.Entry{Value: value, Origin: originOf(name)}}
	}
}

// checkWants drops, each on its own, the wants that the config or the API server would refuse.
func (p *pass) checkWants() {
	for key, w := range p.wants {
		err := p.permits(key, w.Origin)
		if err == nil {
			w.Value, err = canonical(key, w.Value)
		}
		if err != nil {
			p.reject(key, err)
			continue
		}
		p.wants[key] = w
	}
}

func (p *pass) reject(key ledger.Key, cause error) {
	if !errors.Is(cause, errTurnedOff) {
		i, _ := slices.BinarySearchFunc(p.Rejected, key, func(r Rejection, key ledger.Key) int { return r.Key.Compare(key) })
		p.Rejected = slices.Insert(p.Rejected, i, Rejection{key, p.wants[key].Origin, cause})
	}
	delete(p.wants, key)
}

// precedence is an origin's place in the merge. Origins that are gone have one too.
type precedence struct {
	stage           int
	name, namespace string
	step            int
	file            string
}

const (
	ownNamespaceStage = iota
	otherNamespaceStage
	ruleStage
)

// compareOrigins is positive if a overrides b.
func (p *pass) compareOrigins(a, b ledger.Origin) int {
	x, y := p.precedenceOf(a), p.precedenceOf(b)
	return cmp.Or(cmp.Compare(x.stage, y.stage), cmp.Compare(x.name, y.name), cmp.Compare(x.namespace, y.namespace),
		cmp.Compare(x.step, y.step), cmp.Compare(x.file, y.file))
}

func (p *pass) precedenceOf(origin ledger.Origin) precedence {
	scope, name := origin.Parts()
	switch {
	case origin.Kind() == ledger.FromRule:
		return precedence{stage: ruleStage, name: scope}
	case origin.Kind() == ledger.FromObject && scope == p.Namespace:
		return precedence{stage: ownNamespaceStage, name: name}
	case origin.Kind() == ledger.FromObject:
		return precedence{stage: otherNamespaceStage, name: name, namespace: scope}
	case scope == api.FeatureFiles:
		return precedence{stage: ownNamespaceStage, name: p.Node.Name, step: 1, file: name}
	}
	return precedence{stage: ownNamespaceStage, name: p.Node.Name}
}
