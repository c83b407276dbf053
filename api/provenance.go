package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/internal/ranges"
)

// The features that feature files fill.
const (
	LocalFeature = "local.feature"
	LocalLabel   = "local.label"
)

// FeatureFiles is the input that stands for the whole folder of feature files.
// One file is the input FeatureFiles + "/" + its name.
const FeatureFiles = "features.d"

// Custom rules are the inputs CustomRules + "/RULE" if they are in the worker's config,
// and CustomFiles + "/FILE/RULE" if they are in a file.
const (
	CustomRules = "custom"
	CustomFiles = "custom.d"
)

// Provenance says which of a worker's inputs is behind each label of its report, and which could not be read.
//
// An input is a feature, such as "pci.device", or a path, such as "features.d/gpu".
// What is said of a path holds for everything below it.
type Provenance struct {
	// Labels maps each key of spec.labels to its input.
	Labels map[string]string
	// Overridden has, for each input, its labels that a later input of the worker overrode.
	Overridden map[string]map[string]string
	// Files maps each feature file that has entries, even expired ones, to the elements of the local features
	// that it supplies. It is nil when the local source is off. The master takes a file that it knew
	// and that is neither here nor unknown to have vanished.
	Files map[string][]string
	// Unknown maps each input that has no value in this report to the cause.
	Unknown map[string]string
	// Stale maps each input that is reported with its last good value to the cause.
	Stale map[string]string
	// Uses maps each custom rule that matched to the feature files that it read, if any.
	// The master holds the rule's labels for as long as it holds those of such a file.
	Uses map[string][]string
	// Unlabelled has the inputs that are in doubt but give no labels anyway, because the config says so.
	Unlabelled []string
	// Fixed says, for each feature that cannot change within a boot, whether it was found.
	// The master takes one that it has seen in this boot, and that is not found now, to be unknown.
	Fixed map[string]bool
}

const provenanceVersion = 1

// storedProvenance refers to labels and elements by their position in the sorted keys of the spec.
type storedProvenance struct {
	Version    int                          `json:"v"`
	Checksum   string                       `json:"sum"`
	Labels     map[string]string            `json:"labels,omitempty"`
	Files      map[string]string            `json:"files,omitzero"`
	Overridden map[string]map[string]string `json:"overridden,omitempty"`
	Unknown    map[string]string            `json:"unknown,omitempty"`
	Stale      map[string]string            `json:"stale,omitempty"`
	Uses       map[string][]string          `json:"uses,omitempty"`
	Unlabelled []string                     `json:"unlabelled,omitempty"`
	Fixed      map[string]bool              `json:"fixed,omitempty"`
}

// Covers reports whether input is scope itself or lies below it.
func Covers(scope, input string) bool {
	rest, found := strings.CutPrefix(input, scope)
	return found && (rest == "" || rest[0] == '/')
}

// Override notes that a label of an input was overridden.
func (p *Provenance) Override(input, key, value string) {
	if p.Overridden == nil {
		p.Overridden = map[string]map[string]string{}
	}
	if p.Overridden[input] == nil {
		p.Overridden[input] = map[string]string{}
	}
	p.Overridden[input][key] = value
}

// Encode returns the value of ProvenanceAnnotation for a report with this spec.
func (p Provenance) Encode(spec *nfd.NodeFeatureSpec) string {
	labels, elements, checksum := positionalLists(spec)
	stored := storedProvenance{
		Version: provenanceVersion, Checksum: checksum,
		Labels: map[string]string{}, Overridden: p.Overridden, Unknown: p.Unknown, Stale: p.Stale, Uses: p.Uses, Unlabelled: p.Unlabelled, Fixed: p.Fixed,
	}
	byInput := map[string][]int{}
	for i, key := range labels {
		if input, ok := p.Labels[key]; ok {
			byInput[input] = append(byInput[input], i)
		}
	}
	for input, positions := range byInput {
		stored.Labels[input] = ranges.Format(positions)
	}
	if p.Files != nil {
		stored.Files = map[string]string{}
	}
	for file, names := range p.Files {
		var positions []int
		for _, name := range names {
			if i, found := slices.BinarySearch(elements, name); found {
				positions = append(positions, i)
			}
		}
		slices.Sort(positions)
		stored.Files[file] = ranges.Format(slices.Compact(positions))
	}
	text, _ := json.Marshal(stored) // Strings and maps of them always marshal.
	return string(text)
}

// DecodeProvenance reads the value of ProvenanceAnnotation. If the spec was edited after the annotation
// was written, it returns an error along with all but Labels, Overridden and Files, which depend on the spec.
func DecodeProvenance(text string, spec *nfd.NodeFeatureSpec) (Provenance, error) {
	var stored storedProvenance
	if err := json.Unmarshal([]byte(text), &stored); err != nil {
		return Provenance{}, fmt.Errorf("reading provenance: %w", err)
	}
	faults := Provenance{Unknown: stored.Unknown, Stale: stored.Stale, Uses: stored.Uses, Unlabelled: stored.Unlabelled, Fixed: stored.Fixed}
	if stored.Version != provenanceVersion {
		return faults, fmt.Errorf("provenance has format %d, and this release reads %d", stored.Version, provenanceVersion)
	}
	labels, elements, checksum := positionalLists(spec)
	if stored.Checksum != checksum {
		return faults, errors.New("provenance was written for other labels than the report has")
	}
	p := faults
	p.Overridden = stored.Overridden
	p.Labels = make(map[string]string, len(labels))
	for input, positions := range stored.Labels {
		keys, err := ranges.Pick(positions, labels)
		if err != nil {
			return faults, fmt.Errorf("provenance of %s: %w", input, err)
		}
		for _, key := range keys {
			p.Labels[key] = input
		}
	}
	if stored.Files != nil {
		p.Files = make(map[string][]string, len(stored.Files))
	}
	for file, positions := range stored.Files {
		names, err := ranges.Pick(positions, elements)
		if err != nil {
			return faults, fmt.Errorf("provenance of %s: %w", file, err)
		}
		p.Files[file] = names
	}
	return p, nil
}

func positionalLists(spec *nfd.NodeFeatureSpec) (labels, elements []string, checksum string) {
	labels = slices.Sorted(maps.Keys(spec.Labels))
	for _, feature := range []string{LocalFeature, LocalLabel} {
		elements = slices.AppendSeq(elements, maps.Keys(spec.Features.Attributes[feature].Elements))
	}
	slices.Sort(elements)
	elements = slices.Compact(elements)
	return labels, elements, ranges.Checksum(slices.Concat(labels, []string{""}, elements)...)
}
