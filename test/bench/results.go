package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// measure is a row of the table.
type measure struct{ name, unit string }

var (
	reportSize       = measure{"Stored size of one report", "kB"}
	workerReportSize = measure{"The same, as a real worker stores it", "kB"}
	floorBare        = measure{"Floor: one PATCH of each bare Node", "s"}
	floorLabelled    = measure{"Floor: one PATCH of each labelled Node", "s"}
	startTime        = measure{"Master start until every node is labelled", "s"}
	startRequests    = measure{"Its requests", ""}
	restartTime      = measure{"Restart until a pending change lands", "s"}
	restartReads     = measure{"The restart's reads", ""}
	restartWrites    = measure{"The restart's writes", ""}
	ruleTime         = measure{"New rule that matches every node", "s"}
	ruleReads        = measure{"That rule's reads", ""}
	ruleWrites       = measure{"That rule's writes", ""}
	idleRuleRequests = measure{"Requests for a new rule that matches none", ""}
	changeTime       = measure{"One report changes, until the label shows", "ms"}
	joinTime         = measure{"A node joins during a rollout, until labelled", "ms"}
	peakMemory       = measure{"Master's peak memory", "MiB"}
	fullSizeMemory   = measure{"The same, on NFD's full-size reports", "MiB"}
	churnMemory      = measure{"The same, under churn", "MiB"}
	leaderBefore     = measure{"Leader's live heap before churn", "MiB"}
	leaderAfter      = measure{"Leader's live heap after", "MiB"}
	standbyBefore    = measure{"Standby's live heap before churn", "MiB"}
	standbyAfter     = measure{"Standby's live heap after", "MiB"}
	gcMemory         = measure{"gc's peak memory", "MiB"}
	workerRequests   = measure{"Idle worker's requests", ""}
	workerOwnMemory  = measure{"Of that, not pages of the binary", "MiB"}
	workerMemory     = measure{"Idle worker's resident memory", "MiB"}

	measures = []measure{
		reportSize, workerReportSize, floorBare, floorLabelled, startTime, startRequests, restartTime, restartReads, restartWrites,
		ruleTime, ruleReads, ruleWrites, idleRuleRequests, changeTime, joinTime, peakMemory, fullSizeMemory, churnMemory,
		leaderBefore, leaderAfter, standbyBefore, standbyAfter, gcMemory, workerRequests, workerMemory, workerOwnMemory,
	}
)

// column has the results of one trial.
type column struct {
	product string
	size    int
	values  map[measure]float64
}

func (c *column) title() string { return fmt.Sprintf("%s, %d nodes", c.product, c.size) }

func (m measure) format(value float64) string {
	decimals := 1
	if m.unit == "" || value >= 100 {
		decimals = 0
	} else if value < 1 {
		decimals = 2
	}
	return strings.TrimSpace(strconv.FormatFloat(value, 'f', decimals, 64) + " " + m.unit)
}

// writeTable writes Markdown that also lines up in a terminal.
func writeTable(out io.Writer, columns []*column) error {
	rows := [][]string{{""}, slices.Repeat([]string{"---"}, len(columns)+1)}
	for _, c := range columns {
		rows[0] = append(rows[0], c.title())
	}
	for _, m := range slices.Concat(measures, commandMeasures()) {
		row, measured := []string{m.name}, false
		for _, c := range columns {
			if value, found := c.values[m]; found {
				row, measured = append(row, m.format(value)), true
			} else {
				row = append(row, "")
			}
		}
		if measured {
			rows = append(rows, row)
		}
	}
	table := tabwriter.NewWriter(out, 0, 0, 1, ' ', 0)
	for _, row := range rows {
		_, _ = fmt.Fprintf(table, "| %s\t|\n", strings.Join(row, "\t| ")) // Flush returns any error.
	}
	return table.Flush()
}
