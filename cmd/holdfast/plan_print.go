package main

import (
	"fmt"
	"strings"

	"github.com/holdfast-k8s/holdfast/internal/inspect"
	"github.com/holdfast-k8s/holdfast/internal/terminal"
)

const (
	groupsShown  = 10
	effectsShown = 30
	victimsShown = 20
)

func printPreview(p *terminal.Printer, preview *inspect.Preview) {
	groups, rest := shown(preview.Groups, groupsShown)
	touched := 0
	for _, group := range preview.Groups {
		touched += len(group.Nodes)
	}
	for _, group := range groups {
		p.Line(terminal.Bold, "%s (%s)", terminal.Counted(len(group.Nodes), "node"), terminal.FirstOf(group.Nodes))
		effects, more := shown(group.Effects, effectsShown)
		printEffects(p, effects, preview.Grace)
		restLine(p, more)
		p.Blank()
	}
	if restLine(p, rest); rest != "" {
		p.Blank()
	}
	printVictims(p, preview)
	for _, caveat := range preview.Caveats {
		p.Line(terminal.Note, "%s", caveat)
	}
	if touched == 0 {
		p.Line(terminal.Good, "No change on %s.", terminal.Counted(preview.Nodes, "node"))
		return
	}
	p.Line(terminal.Bold, "%d of %s affected, %s stranded, %s evicted.", touched, terminal.Counted(preview.Nodes, "node"),
		terminal.Counted(len(preview.Stranded), "workload"), terminal.Counted(len(preview.Evicted), "pod"))
}

func printEffects(p *terminal.Printer, effects []inspect.Effect, grace string) {
	for _, e := range effects {
		when := ""
		if e.AfterGrace {
			when = " (after " + grace + ")"
		}
		switch e.Action {
		case inspect.Add:
			p.Line(terminal.Good, "  + %s%s", spellKey(e.Kind, e.Key, e.To), strings.TrimSuffix(when+": "+e.Cause, ": "))
		case inspect.Remove:
			p.Line(terminal.Bad, "  - %s%s", spellKey(e.Kind, e.Key, e.From), when)
		case inspect.Change:
			p.Line(terminal.Note, "  ~ %s %s: %q -> %q%s", e.Kind, e.Key, e.From, e.To, when)
		case inspect.Hold:
			p.Line(terminal.Note, "  = %s %s is held: %s", e.Kind, e.Key, e.Cause)
		case inspect.Refuse:
			p.Line(terminal.Note, "  ! %s %s is refused: %s", e.Kind, e.Key, e.Cause)
		case inspect.Fail:
			p.Line(terminal.Bad, "  ! %s %s fails: %s", e.Kind, e.Key, e.Cause)
		}
	}
}

func printVictims(p *terminal.Printer, preview *inspect.Preview) {
	stranded, moreStranded := shown(preview.Stranded, victimsShown)
	workloads := &terminal.Table{Heading: []string{"WORKLOAD", "NODES", "RESULT"}, Indent: 2}
	for _, s := range stranded {
		workloads.Add(terminal.Bad, s.Kind+" "+s.Namespace+"/"+s.Name, fmt.Sprintf("%d -> %d", s.NodesBefore, s.NodesAfter), consequence(s))
	}
	evicted, moreEvicted := shown(preview.Evicted, victimsShown)
	pods := &terminal.Table{Heading: []string{"POD", "NODE", "TAINT", "WHEN"}, Indent: 2}
	for _, e := range evicted {
		when := "at once"
		if e.AfterSeconds != nil {
			when = fmt.Sprintf("after %d s", *e.AfterSeconds)
		}
		pods.Add(terminal.Bad, e.Namespace+"/"+e.Name, e.Node, e.Taint, when)
	}
	for _, part := range []struct {
		title, rest string
		table       *terminal.Table
	}{{"Stranded", moreStranded, workloads}, {"Evicted", moreEvicted, pods}} {
		if part.table.Len() > 0 {
			p.Line(terminal.Bold, "%s", part.title)
			p.Table(part.table)
			restLine(p, part.rest)
			p.Blank()
		}
	}
}

// consequence minds that only a DaemonSet's running pods follow a label.
func consequence(s inspect.Stranded) string {
	switch {
	case s.Kind == "DaemonSet" && s.NodesAfter == 0:
		return "loses every node"
	case s.Kind == "DaemonSet":
		return "loses " + terminal.FirstOf(s.Lost)
	case s.NodesAfter == 0:
		return "no new pod can be placed"
	}
	return "no new pod goes to " + terminal.FirstOf(s.Lost)
}
