package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/holdfast-k8s/holdfast/internal/inspect"
	"github.com/holdfast-k8s/holdfast/internal/terminal"
)

const kindsShown = 50

func newInventoryCommand() *cobra.Command {
	var (
		site   siteFlags
		output outputFormat
	)
	cmd := &cobra.Command{
		Use:   "inventory",
		Short: "Sort the fleet into kinds of hardware, and show what sets each apart",
		Example: `  holdfast inventory
  holdfast inventory -o json | jq '.kinds[-1].nodes'     # the rarest kind`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var inventory *inspect.Inventory
			err := site.withSnapshot(cmd, nil, func(s *inspect.Snapshot) error {
				inventory = s.Inventory()
				return nil
			})
			if err != nil {
				return err
			}
			return output.show(cmd, inventory, func(p *terminal.Printer) { printInventory(p, inventory) })
		},
	}
	site.register(cmd)
	output.register(cmd)
	return cmd
}

func factTable(facts map[string]string) *terminal.Table {
	table := &terminal.Table{Indent: 2}
	for _, name := range slices.Sorted(maps.Keys(facts)) {
		table.Add(terminal.Plain, name, facts[name])
	}
	return table
}

func printInventory(p *terminal.Printer, inv *inspect.Inventory) {
	p.Line(terminal.Bold, "%s, of %s.", terminal.Counted(inv.Nodes, "node"), terminal.Counted(len(inv.Kinds), "kind"))
	section(p, "All have", factTable(inv.Common))
	for i, kind := range inv.Kinds {
		// The rare kinds at the end matter as much as the large ones.
		if left := len(inv.Kinds) - kindsShown; left > 0 && i >= kindsShown/2 && i < kindsShown/2+left {
			if i == kindsShown/2 {
				p.Blank()
				p.Line(terminal.Plain, "... %s more; -o yaml has all", terminal.Counted(left, "kind"))
			}
			continue
		}
		title := fmt.Sprintf("Kind %d: %s (%s)", i+1, terminal.Counted(len(kind.Nodes), "node"), terminal.FirstOf(kind.Nodes))
		if kind.Like == 0 || 2*len(kind.Differs) > len(kind.Facts)+len(inv.Common) {
			section(p, title, factTable(kind.Facts))
			continue
		}
		table := &terminal.Table{Indent: 2}
		for _, name := range kind.Differs {
			table.Add(terminal.Note, name, kind.Fact(name), "instead of "+inv.Kinds[kind.Like-1].Fact(name))
		}
		section(p, fmt.Sprintf("%s, like kind %d but for", title, kind.Like), table)
	}
	if len(inv.WithoutReport) > 0 {
		p.Blank()
		p.Line(terminal.Note, "No report: %s", someNodes(inv.WithoutReport))
	}
}
