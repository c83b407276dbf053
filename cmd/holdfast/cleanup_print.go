package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/holdfast-k8s/holdfast/gc"
	"github.com/holdfast-k8s/holdfast/internal/terminal"
)

// failuresShown are named before the rest are only counted.
const failuresShown = 10

// describeCleanup takes a few lines whatever the size of the cluster. Only a dry run for one node lists every key.
func describeCleanup(plan *gc.Cleanup, server string, dryRun bool) string {
	var lines []string
	if plan.Steps() == 0 {
		lines = append(lines, fmt.Sprintf("Nothing to clean up in the cluster at %s (%s checked).", server, terminal.Counted(plan.NodesSeen, "Node")))
	} else {
		lines = append(lines, fmt.Sprintf("In the cluster at %s, cleanup will:", server))
	}
	if len(plan.Nodes) > 0 {
		lines = append(lines, fmt.Sprintf("  Remove from %d of %s (%s):", len(plan.Nodes), terminal.Counted(plan.NodesSeen, "Node"), terminal.FirstOf(plan.Nodes)))
		lines = append(lines, describeKeys(plan.Keys, dryRun && plan.NodesSeen == 1)...)
	}
	byKind := map[string][]string{}
	for _, object := range slices.Concat(plan.Objects, plan.Leases) {
		byKind[object.Kind] = append(byKind[object.Kind], strings.TrimPrefix(object.String(), object.Kind+" "))
	}
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		lines = append(lines, fmt.Sprintf("  Delete %s (%s)", terminal.Counted(len(byKind[kind]), kind), terminal.FirstOf(byKind[kind])))
	}
	if plan.Scope.Node != "" && plan.NodesSeen == 0 {
		lines = append(lines, fmt.Sprintf("Node %s has left the cluster: only its objects remain.", plan.Scope.Node))
	}
	if plan.Scope.KeepsObjects() {
		lines = append(lines, "Objects are left alone, as they do not say which instance they belong to. Add -namespace to delete those in one namespace.")
	}
	return strings.Join(lines, "\n") + "\n"
}

func describeKeys(keys map[string]map[string]int, inFull bool) (lines []string) {
	for _, kind := range []struct{ name, noun string }{
		{"label", "label"}, {"taint", "taint"}, {"resource", "extended resource"}, {"annotation", "annotation"},
	} {
		total := 0
		for _, nodes := range keys[kind.name] {
			total += nodes
		}
		if total == 0 {
			continue
		}
		names := slices.Sorted(maps.Keys(keys[kind.name]))
		switch line := "    " + terminal.Counted(total, kind.noun); {
		case inFull:
			lines = append(lines, line+":\n      "+strings.Join(names, "\n      "))
		case total == 1:
			lines = append(lines, line+": "+names[0])
		default:
			lines = append(lines, line+", such as "+names[0])
		}
	}
	return lines
}

func cleanupWarnings(plan *gc.Cleanup) (text string) {
	if len(plan.Masters) > 0 {
		text += fmt.Sprintf("Warning: a master is running (%s) and would put labels back. Stop it first.\n", terminal.FirstOf(plan.Masters))
	}
	if len(plan.Workers) > 0 {
		text += fmt.Sprintf("Warning: a worker is running (%s) and would put its NodeFeature back. Stop it first.\n", terminal.FirstOf(plan.Workers))
	}
	if len(plan.TopologyUpdaters) > 0 {
		text += fmt.Sprintf("Warning: a topology updater is running (%s) and would put its object back. Stop it first.\n", terminal.FirstOf(plan.TopologyUpdaters))
	}
	return text
}

func describeOutcome(outcome gc.Outcome) string {
	return fmt.Sprintf("Cleaned %s and deleted %s.\n", terminal.Counted(outcome.Nodes, "Node"), terminal.Counted(outcome.Objects, "object"))
}

func outcomeError(outcome gc.Outcome) error {
	var lines []string
	if failures := outcome.Failures; len(failures) > 0 {
		lines = append(lines, fmt.Sprintf("%d failed; mend the cause and run cleanup again:", len(failures)))
		for _, failure := range failures[:min(len(failures), failuresShown)] {
			lines = append(lines, fmt.Sprintf("  %s: %v", failure.Name, failure.Err))
		}
		if len(failures) > failuresShown {
			lines = append(lines, fmt.Sprintf("  and %d more", len(failures)-failuresShown))
		}
	}
	if len(outcome.Returned) > 0 {
		lines = append(lines, fmt.Sprintf("some of it came back (%s): a master, worker or topology updater is still running; stop it and run cleanup again",
			terminal.FirstOf(outcome.Returned)))
	}
	if lines == nil {
		return nil
	}
	return errors.New(strings.Join(lines, "\n"))
}

// cleanupProgress rewrites one line on a terminal. Elsewhere it writes at most ten, and one for a small job.
type cleanupProgress struct {
	out     io.Writer
	inPlace bool
	total   int
}

func (p cleanupProgress) show(done int) {
	const leastStride = 50
	switch stride := max(leastStride, (p.total+9)/10); {
	case p.inPlace:
		_, _ = fmt.Fprintf(p.out, "\rCleaning up: %d of %d", done, p.total)
	case done%stride == 0 || done == p.total:
		_, _ = fmt.Fprintf(p.out, "Cleaning up: %d of %d\n", done, p.total)
	}
}

func (p cleanupProgress) end() {
	if p.inPlace {
		_, _ = fmt.Fprintln(p.out)
	}
}
