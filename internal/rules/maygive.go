package rules

import (
	"regexp"
	"slices"
	"strings"
)

var (
	templateAction = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	// silentAction prints nothing. Its group is the keyword, if it has one.
	silentAction = regexp.MustCompile(`^\{\{-?\s*(?:(range|if|with|else|end)\b|/\*|\$\w*\s*:?=)`)
	breaksLines  = regexp.MustCompile(`\\n|\n|nindent|wrap|toPrettyJson|println|\b(template|block|define|break|continue)\b`)
)

// MayGive reports whether name can be among the rule's labels or variables, for when the rule cannot be run.
// It keeps the doubt about a rule with a template from spreading to backreferences that are plainly not its own.
func (r *Rule) MayGive(name string) bool {
	_, isLabel := r.Spec.Labels[name]
	_, isVariable := r.Spec.Vars[name]
	return isLabel || isVariable || slices.ContainsFunc(r.prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// namePrefixes returns the literal text that the lines of a template's output can start with; "" is anything.
// It reads the source, so that it works for a template that does not parse.
func namePrefixes(source string) []string {
	actions := templateAction.FindAllString(source, -1)
	scan := lineScan{mayStart: true}
	for i, text := range templateAction.Split(source, -1) {
		if scan.text(text); i < len(actions) && !scan.action(actions[i]) {
			return []string{""}
		}
	}
	return scan.prefixes
}

// lineScan follows whether a template's output may be at the start of a line.
type lineScan struct {
	mayStart bool
	blocks   []block
	prefixes []string
}

type block struct {
	loops bool
	// before is mayStart where the block begins, and after where any branch so far ends.
	before, after bool
}

func (s *lineScan) text(text string) {
	for n, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		s.mayStart = s.mayStart || n > 0
		if name, _, _ := strings.Cut(line, "="); s.mayStart && name != "" {
			name, _, _ = strings.Cut(name, "{{")
			s.prefixes = append(s.prefixes, name)
		}
		s.mayStart = s.mayStart && line == ""
	}
}

// action returns false if a line could now start with anything.
func (s *lineScan) action(action string) bool {
	silent := silentAction.FindStringSubmatch(action)
	switch {
	case breaksLines.MatchString(action):
		return false
	case silent == nil:
		return !s.mayStart
	case silent[1] == "":
	case silent[1] != "else" && silent[1] != "end":
		s.blocks = append(s.blocks, block{loops: silent[1] == "range", before: s.mayStart})
	case len(s.blocks) == 0:
		return false
	default:
		b := &s.blocks[len(s.blocks)-1]
		if b.loops && s.mayStart && !b.before {
			return false // The next round starts a line with text that was taken to be inside one.
		}
		b.after, s.mayStart = b.after || s.mayStart, b.before
		if silent[1] == "end" {
			s.mayStart, s.blocks = b.before || b.after, s.blocks[:len(s.blocks)-1]
		}
	}
	return true
}
