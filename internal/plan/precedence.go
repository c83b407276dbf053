package plan

import (
	"cmp"
	"slices"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/ledger"
)

// precedence is an origin's place in the merge. Origins that are gone have one too.
type precedence struct {
	stage           int
	name, namespace string
	step            int
	part            string
}

const (
	unexplainedStage = iota
	ownNamespaceStage
	otherNamespaceStage
	ruleStage
	groupStage
)

// compareOrigins is positive if a overrides b.
func (p *pass) compareOrigins(a, b ledger.Origin) int {
	x, y := p.precedenceOf(a), p.precedenceOf(b)
	return cmp.Or(cmp.Compare(x.stage, y.stage), cmp.Compare(x.name, y.name), cmp.Compare(x.namespace, y.namespace),
		cmp.Compare(x.step, y.step), cmp.Compare(x.part, y.part))
}

func (p *pass) precedenceOf(origin ledger.Origin) precedence {
	scope, name := origin.Parts()
	switch {
	case origin == ledger.Unexplained:
		return precedence{stage: unexplainedStage}
	case origin.Kind() == ledger.FromRule:
		step := -1
		if set := p.ruleSet(scope); set != nil {
			step = slices.Index(set.Origins, origin)
		}
		return precedence{stage: ruleStage, name: scope, step: step, part: name}
	case origin.Kind() == ledger.FromGroup:
		return precedence{stage: groupStage, name: scope}
	case isCustomRule(origin):
		return precedence{stage: ownNamespaceStage, name: p.Node.Name, step: 1}
	case origin.Kind() == ledger.FromObject && scope == p.Namespace:
		return precedence{stage: ownNamespaceStage, name: name}
	case origin.Kind() == ledger.FromObject:
		return precedence{stage: otherNamespaceStage, name: name, namespace: scope}
	case scope == api.FeatureFiles:
		return precedence{stage: ownNamespaceStage, name: p.Node.Name, step: 2, part: name}
	}
	return precedence{stage: ownNamespaceStage, name: p.Node.Name}
}
