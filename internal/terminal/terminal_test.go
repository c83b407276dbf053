package terminal

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
)

func TestTablesFitAndLoseNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "word", " ", "/", "節点", "feature.node.kubernetes.io", "\x1b[2J", "\n", "\u202e", "\u009b"}
	for range 500 {
		var out strings.Builder
		p, table, written := &Printer{out: &out, Width: 40 + random.IntN(60)}, &Table{Indent: 2}, ""
		for range 3 {
			cells := make([]string, 3)
			for i := range cells {
				for range random.IntN(12) {
					cells[i] += pieces[random.IntN(len(pieces))]
				}
			}
			table.Add(Bad, cells...)
			written += Printable(strings.Join(cells, ""))
		}
		p.Table(table)
		p.Line(Good, "%s", written)
		for line := range strings.SplitSeq(out.String(), "\n") {
			if width(line) > p.Width || strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsPrint(r) }) {
				t.Fatalf("in a window of %d: %q", p.Width, line)
			}
		}
		ink := func(text string) int { return len(strings.Join(strings.Fields(text), "")) }
		if ink(out.String()) != 2*ink(written) {
			t.Fatalf("%q came out as:\n%s", written, &out)
		}
	}
}

func TestColourOnlyWhereWanted(t *testing.T) {
	var out strings.Builder
	New(&out).Line(Bad, "x")
	(&Printer{out: &out, Colour: true}).Line(Bad, "  x")
	if want := "x\n  \x1b[31mx\x1b[0m\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}
