package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

type narrator struct {
	out   io.Writer
	steps int
}

func (n *narrator) step(title string) {
	n.steps++
	fmt.Fprintf(n.out, "\n%d. %s\n", n.steps, title)
}

func (n *narrator) say(format string, args ...any) {
	for line := range strings.Lines(fmt.Sprintf(format, args...)) {
		fmt.Fprintln(n.out, strings.TrimRight("   "+line, " \n"))
	}
}

// showLabels lists labels, but only the first few of the dozens of processor flags.
func (n *narrator) showLabels(labels map[string]string) {
	const flagsShown = 3
	flags := 0
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if strings.HasPrefix(key, labelPrefix+"cpu-cpuid.") {
			if flags++; flags > flagsShown {
				continue
			}
		}
		n.say("  %s=%s", key, labels[key])
	}
	if flags > flagsShown {
		n.say("  and %d more cpu-cpuid flags", flags-flagsShown)
	}
}
