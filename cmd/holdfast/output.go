package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/holdfast-k8s/holdfast/internal/terminal"
)

// outputFormat is the flag -o.
type outputFormat string

const tableFormat outputFormat = "table"

var outputFormats = []string{string(tableFormat), "json", "yaml"}

func (o *outputFormat) register(cmd *cobra.Command) {
	*o = tableFormat
	cmd.Flags().VarP(o, "output", "o", "table, json or yaml")
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(outputFormats, cobra.ShellCompDirectiveNoFileComp))
}

func (o *outputFormat) Type() string   { return "format" }
func (o *outputFormat) String() string { return string(*o) }

func (o *outputFormat) Set(text string) error {
	if !slices.Contains(outputFormats, text) {
		return fmt.Errorf("unknown output format %q (valid: %s)", text, strings.Join(outputFormats, ", "))
	}
	*o = outputFormat(text)
	return nil
}

// show writes a value as data, or has forPeople print it.
func (o *outputFormat) show(cmd *cobra.Command, value any, forPeople func(*terminal.Printer)) error {
	if *o != tableFormat {
		return terminal.Export(cmd.OutOrStdout(), value, string(*o))
	}
	p := terminal.New(cmd.OutOrStdout())
	forPeople(p)
	return p.Err()
}

func warn(cmd *cobra.Command, warnings ...string) {
	p := terminal.New(cmd.ErrOrStderr())
	for _, warning := range warnings {
		p.Line(terminal.Note, "Warning: %s", warning)
	}
}

// section writes a table under a title, if it has rows.
func section(p *terminal.Printer, title string, table *terminal.Table) {
	if table.Len() > 0 {
		p.Blank()
		p.Line(terminal.Bold, "%s", title)
		p.Table(table)
	}
}

// shown returns the first of a list that may be long, and a line about the rest.
func shown[T any](items []T, limit int) (first []T, rest string) {
	if len(items) <= limit {
		return items, ""
	}
	return items[:limit], fmt.Sprintf("... and %d more; -o yaml has all", len(items)-limit)
}

func restLine(p *terminal.Printer, rest string) {
	if rest != "" {
		p.Line(terminal.Plain, "  %s", rest)
	}
}

func ago(then time.Time) string { return duration.HumanDuration(time.Since(then)) + " ago" }

func whenEnds(until time.Time) string {
	if until.IsZero() {
		return "no limit"
	}
	return "in " + duration.HumanDuration(max(time.Until(until), 0))
}

func someNodes(names []string) string {
	return fmt.Sprintf("%d (%s)", len(names), terminal.FirstOf(names))
}
