package terminal

import (
	"slices"
	"strings"

	textwidth "golang.org/x/text/width"
)

const (
	gap       = 2
	narrowest = 8
)

// Table is rows of cells. Cells that do not fit the window go on in further lines: nothing is cut off.
type Table struct {
	// Heading may be nil.
	Heading []string
	Indent  int
	rows    []row
}

type row struct {
	style Style
	cells []string
}

// Add adds a row. The style is for its first cell.
func (t *Table) Add(style Style, cells ...string) { t.rows = append(t.rows, row{style, cells}) }

// Len returns the number of rows.
func (t *Table) Len() int { return len(t.rows) }

// Table writes a table, or nothing if it has no rows.
func (p *Printer) Table(t *Table) {
	if t.Len() == 0 {
		return
	}
	rows := t.rows
	if t.Heading != nil {
		rows = append([]row{{cells: t.Heading}}, rows...)
	}
	widths := p.fit(rows, t.Indent)
	for i, r := range rows {
		styles := append([]Style{r.style}, make([]Style, len(r.cells))...)
		if i == 0 && t.Heading != nil {
			styles = slices.Repeat([]Style{Bold}, len(r.cells))
		}
		p.writeRow(r.cells, styles, widths, t.Indent)
	}
}

// fit returns the width of each column. The widest gives way first.
func (p *Printer) fit(rows []row, indent int) (widths []int) {
	for _, r := range rows {
		for i, cell := range r.cells {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], width(Printable(cell)))
		}
	}
	total := indent + gap*(len(widths)-1)
	for _, w := range widths {
		total += w
	}
	for ; p.Width > 0 && total > p.Width && slices.Max(widths) > narrowest; total-- {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	return widths
}

func (p *Printer) writeRow(cells []string, styles []Style, widths []int, indent int) {
	pieces, height := make([][]string, len(cells)), 1
	for i, cell := range cells {
		pieces[i] = wrap(Printable(cell), widths[i])
		height = max(height, len(pieces[i]))
	}
	for n := range height {
		line := strings.Repeat(" ", indent)
		for i := range cells {
			piece := ""
			if n < len(pieces[i]) {
				piece = pieces[i][n]
			}
			line += p.styled(styles[i], piece) + strings.Repeat(" ", max(widths[i]-width(piece), 0)+gap)
		}
		p.write(line)
	}
}

// wrap breaks text after a space, a slash or a dot if it can, and else anywhere.
func wrap(text string, limit int) (lines []string) {
	for width(text) > limit {
		end, used := 0, 0
		for i, r := range text {
			if used += runeWidth(r); used > limit && i > 0 {
				end = i
				break
			}
		}
		if end == 0 {
			break
		}
		if space := strings.LastIndex(text[:end+1], " "); space > 0 {
			end = space
		} else if slash := strings.LastIndexAny(text[:end], "/."); slash > 0 {
			end = slash + 1
		}
		lines, text = append(lines, text[:end]), strings.TrimLeft(text[end:], " ")
	}
	return append(lines, text)
}

func width(text string) (cells int) {
	for _, r := range text {
		cells += runeWidth(r)
	}
	return cells
}

func runeWidth(r rune) int {
	if kind := textwidth.LookupRune(r).Kind(); kind == textwidth.EastAsianWide || kind == textwidth.EastAsianFullwidth {
		return 2
	}
	return 1
}
