package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"

	"sigs.k8s.io/yaml"

	"github.com/holdfast-k8s/holdfast/worker"
)

// featureRows has a row for each flag, attribute and instance, so that grep finds it with its feature.
func featureRows(found worker.Detection) [][]string {
	features, elements := found.Spec.Features, map[string][]string{}
	for name, set := range features.Flags {
		elements[name] = slices.Sorted(maps.Keys(set.Elements))
	}
	for name, set := range features.Attributes {
		elements[name] = append(elements[name], attributePairs(set.Elements)...)
	}
	for name, set := range features.Instances {
		var instances []string
		for _, instance := range set.Elements {
			instances = append(instances, strings.Join(attributePairs(instance.Attributes), " "))
		}
		elements[name] = append(elements[name], instances...)
	}
	rows := [][]string{{"FEATURE", "ELEMENT"}}
	for _, name := range slices.Sorted(maps.Keys(elements)) {
		if len(elements[name]) == 0 {
			rows = append(rows, []string{name, "<none>"})
		}
		for _, element := range elements[name] {
			rows = append(rows, []string{name, element})
		}
	}
	return rows
}

func attributePairs(attributes map[string]string) (pairs []string) {
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		value := attributes[name]
		if value == "" || strings.Contains(value, " ") {
			value = strconv.Quote(value)
		}
		pairs = append(pairs, name+"="+value)
	}
	return pairs
}

func labelRows(found worker.Detection) [][]string {
	rows := [][]string{{"LABEL", "VALUE", "FROM"}}
	for _, key := range slices.Sorted(maps.Keys(found.Spec.Labels)) {
		rows = append(rows, []string{key, found.Spec.Labels[key], found.Provenance.Labels[key]})
	}
	return rows
}

// problemRows is empty, without even a heading, if all is well.
func problemRows(found worker.Detection) [][]string {
	rows := [][]string{{"PROBLEM", "WITH", "CAUSE"}}
	add := func(problem string, causes map[string]string) {
		for _, name := range slices.Sorted(maps.Keys(causes)) {
			rows = append(rows, []string{problem, name, causes[name]})
		}
	}
	add("unknown", found.Provenance.Unknown)
	add("stale", found.Provenance.Stale)
	add("dropped", found.Dropped)
	if len(rows) == 1 {
		return nil
	}
	return rows
}

func formatRows(rows [][]string) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = printableText(cell)
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush() // A strings.Builder cannot fail.
	return text.String()
}

// printableText spells out what a terminal would obey instead of show.
func printableText(text string) string {
	var printable strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			printable.WriteRune(r)
		} else {
			printable.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return printable.String()
}

func formatExport(value any, format string) ([]byte, error) {
	raw, err := json.MarshalIndent(value, "", "    ")
	if err != nil {
		return nil, err
	}
	// JSON escapes only the controls below the space, and terminals obey more.
	var text []byte
	for _, r := range string(raw) + "\n" {
		if r > '~' && r <= 0xffff && !unicode.IsPrint(r) {
			text = fmt.Appendf(text, `\u%04x`, r)
		} else {
			text = utf8.AppendRune(text, r)
		}
	}
	if format == "yaml" {
		return yaml.JSONToYAML(text)
	}
	return text, nil
}
