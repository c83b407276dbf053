package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/holdfast-k8s/holdfast/internal/inspect"
	"github.com/holdfast-k8s/holdfast/internal/terminal"
	"github.com/holdfast-k8s/holdfast/worker"
)

// featureTable has a row for each flag, attribute and instance, so that grep finds it with its feature.
func featureTable(found worker.Detection) *terminal.Table {
	features, elements := found.Spec.Features, map[string][]string{}
	for name, set := range features.Flags {
		elements[name] = slices.Sorted(maps.Keys(set.Elements))
	}
	for name, set := range features.Attributes {
		elements[name] = append(elements[name], inspect.Pairs(set.Elements)...)
	}
	for name, set := range features.Instances {
		var instances []string
		for _, instance := range set.Elements {
			instances = append(instances, strings.Join(inspect.Pairs(instance.Attributes), " "))
		}
		elements[name] = append(elements[name], instances...)
	}
	table := &terminal.Table{Heading: []string{"FEATURE", "ELEMENT"}}
	for _, name := range slices.Sorted(maps.Keys(elements)) {
		if len(elements[name]) == 0 {
			table.Add(terminal.Plain, name, "<none>")
		}
		for _, element := range elements[name] {
			table.Add(terminal.Plain, name, element)
		}
	}
	return table
}

func labelTable(found worker.Detection) *terminal.Table {
	table := &terminal.Table{Heading: []string{"LABEL", "VALUE", "FROM"}}
	for _, key := range slices.Sorted(maps.Keys(found.Spec.Labels)) {
		table.Add(terminal.Plain, key, found.Spec.Labels[key], found.Provenance.Labels[key])
	}
	return table
}

func problemTable(found worker.Detection) *terminal.Table {
	table := &terminal.Table{Heading: []string{"PROBLEM", "WITH", "CAUSE"}}
	add := func(problem string, causes map[string]string) {
		for _, name := range slices.Sorted(maps.Keys(causes)) {
			table.Add(terminal.Note, problem, name, causes[name])
		}
	}
	add("unknown", found.Provenance.Unknown)
	add("stale", found.Provenance.Stale)
	add("dropped", found.Dropped)
	return table
}
