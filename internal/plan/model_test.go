package plan_test

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// This file is the retention contract written a second time, small and slow, with none of the planner's code.
// Every value is the name of the input that gives it, so a Node shows where each of its keys came from.

type presence int

const (
	present presence = iota
	deleted
	unreadable
)

// supplier is a hardware feature, a feature file or a third party's report.
type supplier struct {
	name, feature string
	elements      []string
	state         presence

	// believed is what it last showed, until that is known to be over. goneSince is zero unless its grace runs.
	believed  []string
	goneSince time.Time
	certain   bool
}

type modelRule struct {
	name             string
	feature, element string
	negated, invalid bool
	// label may be another input's too. Its other outputs have the rule's name.
	label string
}

type modelRuleSet struct {
	name      string
	rules     []modelRule
	deleted   bool
	goneSince time.Time
}

type model struct {
	suppliers []*supplier
	ruleSets  []*modelRuleSet
	// damaged is true from the loss of the origin record until everything has healed. Holds may then be wider.
	damaged                     bool
	reportMissing               bool
	reportCRDGone, rulesCRDGone bool

	// owed has the keys that each input gave for certain, and has had no cause to take back.
	owed map[string][]string
	// over has the inputs that are certain to give nothing but what they owe.
	over map[string]bool
	// possible has the rules that may match.
	possible map[string]bool
	// mayBeMoved has the labels that an undecided rule may have taken over from a deleted one.
	mayBeMoved map[string]bool
}

func (s *supplier) ofWorker() bool { return !strings.HasPrefix(s.name, "vendor") }

func (s *supplier) keys(elements []string) (keys []string) {
	for _, element := range elements {
		if s.name == "pci" || s.name == "usb" {
			element = s.name + "-" + element
		}
		keys = append(keys, "label "+element)
	}
	return keys
}

func (r modelRule) keys() []string {
	return []string{"label " + r.label, "annotation " + r.name, "resource " + r.name, "taint " + r.name}
}

// graceOver runs the clock of something that is deleted.
func graceOver(since *time.Time, now time.Time, crdGone, frozen bool) bool {
	if crdGone {
		*since = time.Time{}
		return false
	}
	if since.IsZero() {
		*since = now
	}
	return !frozen && now.Sub(*since) >= grace
}

// observe is one look at the inputs.
func (m *model) observe(now time.Time, frozen bool) {
	for _, s := range m.suppliers {
		switch {
		case s.ofWorker() && m.reportMissing:
			s.certain = false
		case s.state == present:
			s.believed, s.certain, s.goneSince = s.elements, true, time.Time{}
		case s.state == unreadable:
			s.certain, s.goneSince = false, time.Time{}
		case s.believed == nil || graceOver(&s.goneSince, now, m.reportCRDGone, frozen):
			s.believed, s.certain = nil, true
		default:
			s.certain = false
		}
		m.owed[s.name], m.over[s.name] = s.keys(s.believed), s.certain
	}
	refs := backreferences{sure: map[string]bool{}, maybe: map[string]bool{}, certain: !m.damaged}
	for _, set := range m.ruleSets {
		if !set.deleted {
			set.goneSince = time.Time{}
		}
		lapsed := set.deleted && graceOver(&set.goneSince, now, m.rulesCRDGone, frozen)
		for _, rule := range set.rules {
			m.observeRule(rule, set.deleted, lapsed, &refs)
		}
	}
}

// backreferences has the names that earlier rules surely give, and those that they may.
type backreferences struct {
	sure, maybe map[string]bool
	certain     bool
}

func (m *model) observeRule(rule modelRule, deleted, lapsed bool, refs *backreferences) {
	surely, possibly, certain := m.evaluate(rule, refs)
	switch {
	case lapsed:
		m.owed[rule.name], possibly, certain = nil, false, true
	case deleted || rule.invalid:
		possibly, certain = false, false
	case certain && surely:
		m.owed[rule.name] = rule.keys()
	case !surely:
		m.owed[rule.name] = nil
	default:
		// It may have been edited while its input is unknown: only what it would still give is owed.
		m.owed[rule.name] = slices.DeleteFunc(m.owed[rule.name], func(key string) bool { return !slices.Contains(rule.keys(), key) })
	}
	m.over[rule.name], m.possible[rule.name] = certain, possibly
	if !certain && !deleted && slices.ContainsFunc(m.ruleSets, func(set *modelRuleSet) bool { return set.deleted }) {
		m.mayBeMoved["label "+rule.label] = true
	}
	refs.certain = refs.certain && certain
	refs.maybe[rule.label] = refs.maybe[rule.label] || possibly
	for _, key := range m.owed[rule.name] {
		if name, isLabel := strings.CutPrefix(key, "label "); isLabel {
			refs.sure[name], refs.maybe[name] = true, true
		}
	}
}

// evaluate judges a rule by what is believed of its inputs.
func (m *model) evaluate(rule modelRule, refs *backreferences) (surely, possibly, certain bool) {
	if rule.feature == "rule.matched" {
		if rule.negated {
			return !refs.maybe[rule.element], !refs.sure[rule.element], refs.certain
		}
		return refs.sure[rule.element], refs.maybe[rule.element], refs.certain
	}
	exists, has := rule.feature == "local.feature", false
	certain = true
	for _, s := range m.suppliers {
		if s.feature == rule.feature {
			exists, has, certain = exists || s.believed != nil, has || slices.Contains(s.believed, rule.element), certain && s.certain
		}
	}
	matches := exists && has != rule.negated
	return matches, matches, certain
}

// winners returns each owed key with the input that has the last word on it.
func (m *model) winners() map[string]string {
	winners := map[string]string{}
	// The names are chosen so that their order is that of precedence: files, third parties, rules.
	for _, input := range slices.Sorted(maps.Keys(m.owed)) {
		for _, key := range m.owed[input] {
			winners[key] = input
		}
	}
	return winners
}
