package plan

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/rules"
)

// RuleSet is the compiled rules of one object.
type RuleSet struct {
	corev1.ObjectReference
	Revision uint64
	// Version changes whenever something changes that plans depend on.
	Version string
	Rules   []*rules.Rule
	// Origins has the origin of each rule's outputs.
	Origins []ledger.Origin
}

func newRuleSet(kind string, object metav1.Object) RuleSet {
	return RuleSet{
		ObjectReference: corev1.ObjectReference{
			APIVersion: nfd.SchemeGroupVersion.String(), Kind: kind,
			Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(),
		},
		Revision: kube.Revision(object),
		Version:  fmt.Sprint(object.GetUID(), "/", object.GetGeneration()),
	}
}

// NewRuleSet compiles a NodeFeatureRule, unless earlier, which may be nil, is the same version of it.
func NewRuleSet(object *nfd.NodeFeatureRule, earlier *RuleSet) *RuleSet {
	set := newRuleSet("NodeFeatureRule", object)
	if earlier != nil && earlier.Version == set.Version {
		set.Rules, set.Origins = earlier.Rules, earlier.Origins
		return &set
	}
	taken := map[string]bool{}
	for _, spec := range object.Spec.Rules {
		name := spec.Name
		for n := 2; taken[name]; n++ {
			name = fmt.Sprint(spec.Name, "#", n)
		}
		taken[name] = true
		set.Rules, set.Origins = append(set.Rules, rules.Compile(spec)), append(set.Origins, ledger.Rule(object.Name, name))
	}
	return &set
}

// ruleSet returns the NodeFeatureRule of a name, or nil.
func (c Cluster) ruleSet(name string) *RuleSet {
	if i, found := slices.BinarySearchFunc(c.RuleSets, name, func(set *RuleSet, name string) int { return strings.Compare(set.Name, name) }); found {
		return c.RuleSets[i]
	}
	return nil
}

// BadOutputs returns the static outputs of a rule that no node can get.
func (s *Settings) BadOutputs(rule *rules.Rule, origin ledger.Origin) []Rejection {
	p := &pass{Settings: s, wants: map[ledger.Key][]claim{}}
	p.askForOutputs(rule, rule.Spec.Labels, origin)
	for _, a := range p.asked {
		if a.isReference() {
			a.Value = "0"
		}
		p.want(a.key, a.claim)
	}
	p.sortRejected()
	return p.Rejected
}
