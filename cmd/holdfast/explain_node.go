package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/holdfast-k8s/holdfast/internal/inspect"
	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/rules"
	"github.com/holdfast-k8s/holdfast/internal/terminal"
)

// manyKeys is where the keys of one input, such as the CPU's flags, run together instead of taking a line each.
const manyKeys = 12

// paragraph is what one input has to do with a node's keys.
type paragraph struct {
	origin ledger.Origin
	checks []rules.Check
	// keys has them by the remark on them, and remarks those in order.
	keys    map[string][]string
	remarks []string
}

func paragraphsOf(e *inspect.Explanation) (all []*paragraph) {
	for _, k := range e.Keys {
		if len(k.Sources) == 0 {
			k.Sources = []inspect.Source{{Origin: "no input", Verdict: inspect.Gave, Value: k.Value}}
		}
		for _, s := range k.Sources {
			i := slices.IndexFunc(all, func(p *paragraph) bool { return p.origin == s.Origin })
			if i < 0 {
				i, all = len(all), append(all, &paragraph{origin: s.Origin, checks: s.Checks, keys: map[string][]string{}})
			}
			p, remark := all[i], remarkOn(k, s)
			if p.keys[remark] == nil {
				p.remarks = append(p.remarks, remark)
			}
			p.keys[remark] = append(p.keys[remark], spellKey(k.Kind, ledger.Key{Name: k.Name}.ShortName(), s.Value))
		}
	}
	return all
}

// printKeysBySource has a paragraph for each input, so that a rule's expressions stand once.
func printKeysBySource(p *terminal.Printer, e *inspect.Explanation) {
	if len(e.Keys) == 0 {
		p.Line(terminal.Plain, "Holdfast has put nothing on %s.", e.Node)
		return
	}
	p.Line(terminal.Plain, "Names without a namespace are under %s.", ledger.DefaultPrefix)
	for _, paragraph := range paragraphsOf(e) {
		p.Blank()
		p.Line(terminal.Bold, "%s", paragraph.origin)
		slices.Sort(paragraph.remarks) // The keys without one come first.
		for _, remark := range paragraph.remarks {
			lines := paragraph.keys[remark]
			if len(lines) > manyKeys && p.Width > 0 {
				lines = []string{strings.ReplaceAll(strings.Join(lines, ", "), ", label ", ", ")}
			}
			for _, line := range lines {
				p.Line(terminal.Plain, "  %s", line)
			}
			if remark != "" {
				p.Line(terminal.Note, "    %s", remark)
			}
		}
		printChecks(p, paragraph.checks)
	}
}

func remarkOn(k inspect.Key, s inspect.Source) string {
	switch {
	case s.Verdict == inspect.Refused || s.Verdict == inspect.Overridden:
		return strings.ToUpper(string(s.Verdict)) + ": " + s.Cause
	case k.Hold != nil:
		return strings.TrimSuffix(describeHold(k.Hold)+": "+s.Cause, ": ")
	case len(s.Saw) == 0 || len(s.Saw) == 1 && (strings.HasSuffix(k.Name, s.Saw[0]) || strings.HasSuffix(k.Name+"="+s.Value, s.Saw[0])):
		return k.Pending // The label itself says what was seen.
	case len(s.Saw) > 1 && strings.Contains(s.Saw[0], " "):
		return cmp.Or(k.Pending, fmt.Sprintf("saw %s, and %d more", s.Saw[0], len(s.Saw)-1))
	}
	return cmp.Or(k.Pending, "saw "+strings.Join(s.Saw, " "))
}
