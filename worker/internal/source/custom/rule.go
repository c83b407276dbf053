// Package custom reads and runs the rules that a worker applies itself: those of its config, and those in custom.d.
package custom

import (
	"cmp"
	"errors"
	"fmt"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/internal/config"
	"github.com/holdfast-k8s/holdfast/internal/rules"
)

const (
	// Folder holds the files of rules.
	Folder = "/etc/kubernetes/node-feature-discovery/custom.d"
	// MaxFileSize is the size in bytes of the largest one.
	MaxFileSize = 256 << 10
)

// Rule is a rule as it was read, compiled.
type Rule struct {
	compiled *rules.Rule
	// place is its file and line.
	place string
	// doubt says why its meaning is not clear, and invalid why it cannot run. Either makes it fail.
	doubt, invalid error
	// translated is true if it was written with matchOn.
	translated bool
}

// Config is the list sources.custom.
type Config []Rule

// UnmarshalConfig refuses invalid rules.
func (c *Config) UnmarshalConfig(from config.Value) error {
	err := from.Decode((*[]Rule)(c))
	for _, rule := range *c {
		err = cmp.Or(err, rule.invalid)
	}
	return err
}

// UnmarshalJSON is for programs that read a worker's config themselves.
func (c *Config) UnmarshalJSON(data []byte) error {
	_, err := config.Parse(c, "sources.custom", data)
	return err
}

// File is a parsed file of rules.
type File struct {
	Rules []Rule
	// Warnings are those that belong to no rule.
	Warnings []string
}

// Parse reads a file that messages call origin. An invalid rule in it fails alone, when it runs.
func Parse(origin string, data []byte) (file File, err error) {
	if file.Warnings, err = config.Parse(&file.Rules, origin, data); err != nil {
		return File{}, err
	}
	for _, rule := range file.Rules {
		// Labels are held by the name of their rule, and the name may be what is misspelt.
		if fault := rule.fault(); fault != nil && rule.compiled.Spec.Name == "" {
			return File{}, fault
		}
	}
	return file, nil
}

// Warnings describes the rules that are skipped as unclear, or written in a retired way.
func Warnings(list []Rule) (warnings []string) {
	for _, rule := range list {
		name := rule.compiled.Spec.Name
		switch {
		case rule.doubt != nil:
			warnings = append(warnings, fmt.Sprintf("%v (rule %q is skipped)", rule.doubt, name))
		case rule.translated:
			warnings = append(warnings, fmt.Sprintf("%s: rule %q is applied, but %s", rule.place, name, matchOnAdvice))
		}
	}
	return warnings
}

func (r *Rule) fault() error { return cmp.Or(r.doubt, r.invalid) }

type writtenRule struct {
	Name           string            `json:"name"`
	Labels         map[string]string `json:"labels"`
	LabelsTemplate string            `json:"labelsTemplate"`
	Vars           map[string]string `json:"vars"`
	VarsTemplate   string            `json:"varsTemplate"`
	MatchFeatures  terms             `json:"matchFeatures"`
	MatchAny       []struct {
		MatchFeatures terms `json:"matchFeatures"`
	} `json:"matchAny"`

	MatchOn config.Value `json:"matchOn"`
	Value   *string      `json:"value"`
}

// UnmarshalConfig returns an error only for a value of the wrong shape.
func (r *Rule) UnmarshalConfig(from config.Value) error {
	// To ignore a key could be to ignore a condition.
	from = from.Strict()
	var written writtenRule
	if err := from.Decode(&written); err != nil {
		return err
	}
	spec := nfd.Rule{
		Name: written.Name, Labels: written.Labels, LabelsTemplate: written.LabelsTemplate,
		Vars: written.Vars, VarsTemplate: written.VarsTemplate, MatchFeatures: written.MatchFeatures.spec(),
	}
	for _, entry := range written.MatchAny {
		spec.MatchAny = append(spec.MatchAny, nfd.MatchAnyElem{MatchFeatures: entry.MatchFeatures.spec()})
	}
	*r = Rule{place: from.Place(), translated: written.MatchOn.IsSet()}
	if r.translated {
		r.doubt = translate(&spec, written.MatchOn, written.Value)
	} else if written.Value != nil {
		r.doubt = from.Find("value").Errorf("retired key; use labels")
	}
	if doubts := from.Doubts(); len(doubts) > 0 {
		r.doubt = errors.New(doubts[0])
	}
	r.compiled = rules.Compile(spec)
	switch fault := r.compiled.Invalid; {
	case r.translated && r.doubt == nil && fault != nil:
		r.doubt = written.MatchOn.Errorf("%w; %s", fault.Cause, matchOnAdvice)
	case r.translated && r.doubt != nil:
		r.doubt = fmt.Errorf("%w; %s", r.doubt, matchOnAdvice)
	case r.doubt == nil && fault != nil:
		r.invalid = from.Find(fault.Path()...).Errorf("rule %q: %w", spec.Name, fault.Cause)
	}
	return nil
}
