package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/rules"
)

// Group is a compiled NodeFeatureGroup.
type Group struct {
	RuleSet
	// Invalid, if not nil, is a fault in its annotations.
	Invalid error
	// Listed has the nodes in its status, sorted.
	Listed []string

	memberLabel, indexLabel ledger.Key
	memberValue             string
	indexBy                 []string
}

// NewGroup compiles a NodeFeatureGroup, unless earlier, which may be nil, is the same version of it.
func (s *Settings) NewGroup(object *nfd.NodeFeatureGroup, earlier *Group) *Group {
	member, index, by := object.Annotations[api.MemberLabelAnnotation], object.Annotations[api.IndexLabelAnnotation], object.Annotations[api.IndexByAnnotation]
	g := &Group{RuleSet: newRuleSet("NodeFeatureGroup", object)}
	g.Version += fmt.Sprintf("/%q/%q/%q", member, index, by)
	for _, node := range object.Status.Nodes {
		g.Listed = append(g.Listed, node.Name)
	}
	slices.Sort(g.Listed)
	if earlier != nil && earlier.Version == g.Version {
		g.Rules = earlier.Rules
	} else {
		for _, spec := range object.Spec.Rules {
			g.Rules = append(g.Rules, rules.CompileGroupRule(spec))
		}
	}

	name, value, hasValue := strings.Cut(member, "=")
	if g.memberValue = strings.TrimSpace(value); !hasValue {
		g.memberValue = "true"
	}
	var faults [3]error
	g.memberLabel, faults[0] = s.groupLabel(api.MemberLabelAnnotation, name, g.memberValue)
	g.indexLabel, faults[1] = s.groupLabel(api.IndexLabelAnnotation, index, "1")
	g.indexBy = strings.Fields(strings.ReplaceAll(by, ",", " "))
	for _, key := range g.indexBy {
		if len(validation.IsQualifiedName(key)) > 0 || g.indexLabel.Name == key || g.indexLabel.Name == ledger.DefaultPrefix+key {
			faults[2] = fmt.Errorf("annotation %s: %q is not the key of another label", api.IndexByAnnotation, key)
		}
	}
	if g.Invalid = cmp.Or(faults[:]...); g.Invalid == nil && g.Numbered() && g.indexLabel == g.memberLabel {
		g.Invalid = fmt.Errorf("annotations %s and %s name the same label", api.MemberLabelAnnotation, api.IndexLabelAnnotation)
	}
	return g
}

// groupLabel returns the key that an annotation names. Its name is empty if the annotation is.
func (s *Settings) groupLabel(annotation, name, value string) (ledger.Key, error) {
	if name = strings.TrimSpace(name); name == "" {
		return ledger.Key{}, nil
	}
	key := s.KeyOf(ledger.Label, name)
	if _, err := canonical(key, value); err != nil {
		return ledger.Key{}, fmt.Errorf("annotation %s: %w", annotation, err)
	}
	return key, nil
}

// BadLabels returns the labels of a group that the config denies.
func (s *Settings) BadLabels(g *Group) []Rejection {
	p := &pass{Settings: s}
	for _, key := range []ledger.Key{g.memberLabel, g.indexLabel} {
		if err := s.Permits(key, g.origin()); key.Name != "" && err != nil {
			p.reject(key, g.origin(), err)
		}
	}
	return p.Rejected
}

// Numbered reports whether the group gives its members an index.
func (g *Group) Numbered() bool { return g.Invalid == nil && g.indexLabel.Name != "" }

// SharesIndexWith reports whether two groups number with the same label, which can only show one's number.
func (g *Group) SharesIndexWith(other *Group) bool {
	return g != other && g.Numbered() && other.Numbered() && g.indexLabel == other.indexLabel
}

func (g *Group) origin() ledger.Origin { return ledger.Group(g.Name) }

// Gives reports whether a key is the group's member label or its index label.
func (g *Group) Gives(key ledger.Key) bool { return key == g.memberLabel || key == g.indexLabel }
