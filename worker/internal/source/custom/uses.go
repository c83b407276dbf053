package custom

import (
	"slices"
	"strings"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/rules"
)

// fileUses maps a feature, and then each of its elements, to the feature files behind that element.
type fileUses map[string]map[string][]string

func newFileUses(files map[string][]string) fileUses {
	local := map[string][]string{}
	for file, elements := range files {
		for _, element := range elements {
			local[element] = append(local[element], file)
		}
	}
	return fileUses{api.LocalFeature: local, api.LocalLabel: local, rules.Backreferences: {}}
}

// record returns the files that a rule read, and passes them on to its backreferences.
// It does so without a match too, because a later rule can ask for a backreference to be missing.
func (u fileUses) record(rule *rules.Rule, outcome rules.Outcome) (used []string) {
	for feature, elements := range u {
		for element, files := range elements {
			if rule.Reads(feature, element) {
				used = append(used, files...)
			}
		}
	}
	if used = sortedSet(used); used == nil {
		return nil
	}
	backreferences := u[rules.Backreferences]
	for _, outputs := range []map[string]string{rule.Spec.Labels, rule.Spec.Vars, outcome.Labels, outcome.Vars} {
		for name := range outputs {
			backreferences[name] = sortedSet(slices.Concat(backreferences[name], used))
		}
	}
	return used
}

func (u fileUses) ofReference(reference string) []string {
	for feature, elements := range u {
		if element, found := strings.CutPrefix(reference, feature+"."); found {
			return elements[element]
		}
	}
	return nil
}
