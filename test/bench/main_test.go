package main

import (
	"encoding/xml"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// Only counts are checked here: times and memory are for the benchmark to show.
func TestASmallRunOnTheStandIns(t *testing.T) {
	o := options{sizes: []int{10}, inputs: t.TempDir(), chart: filepath.Join(t.TempDir(), "chart.svg"), changes: 3, quiet: 200 * time.Millisecond}
	var table strings.Builder
	if err := run(t.Context(), o, &table, io.Discard); err != nil {
		t.Fatal(err)
	}
	for m, want := range map[measure]string{restartWrites: "1", ruleWrites: "10", ruleReads: "0", idleRuleRequests: "0"} {
		if !regexp.MustCompile(m.name + ` *\| ` + want + ` `).MatchString(table.String()) {
			t.Errorf("%s is not %s:\n%s", m.name, want, &table)
		}
	}
	svg, err := os.ReadFile(o.chart)
	var drawing struct {
		Rect []struct{} `xml:"rect"`
	}
	if err != nil || xml.Unmarshal(svg, &drawing) != nil || len(drawing.Rect) < 2 {
		t.Errorf("the chart has no bars: %v\n%s", err, svg)
	}
}
