// Package terminal writes for people: text that fits the window, in colour where that is wanted,
// and with nothing in it that a terminal would obey.
package terminal

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// Style is an SGR code.
type Style string

// The styles.
const (
	Plain Style = ""
	Bold  Style = "1"
	Bad   Style = "31"
	Good  Style = "32"
	Note  Style = "33"
)

// Printer writes to one stream. It stops at the first error, which Err returns.
type Printer struct {
	out io.Writer
	// Width is 0 where lines may have any length.
	Width  int
	Colour bool
	err    error
}

// New returns a printer that suits a stream.
func New(out io.Writer) *Printer {
	p := &Printer{out: out}
	if Is(out) {
		p.Width, _, _ = term.GetSize(int(out.(*os.File).Fd()))
		p.Colour = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	}
	return p
}

// Is reports whether a stream is a terminal.
func Is(stream any) bool {
	file, isFile := stream.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// Err returns the first error in writing.
func (p *Printer) Err() error { return p.err }

func (p *Printer) write(line string) {
	if p.err == nil {
		_, p.err = io.WriteString(p.out, strings.TrimRight(line, " ")+"\n")
	}
}

func (p *Printer) styled(style Style, text string) string {
	if !p.Colour || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// Line writes a line. If it is too long it goes on below, a little further in.
func (p *Printer) Line(style Style, format string, args ...any) {
	text := Printable(fmt.Sprintf(format, args...))
	words := strings.TrimLeft(text, " ")
	indent := text[:len(text)-len(words)]
	if p.Width == 0 || width(text) <= p.Width {
		p.write(indent + p.styled(style, words))
		return
	}
	for i, piece := range wrap(words, max(p.Width-len(indent)-2, narrowest)) {
		p.write(indent + strings.Repeat(" ", 2*min(i, 1)) + p.styled(style, piece))
	}
}

// Blank writes an empty line.
func (p *Printer) Blank() { p.write("") }

// Printable spells out what a terminal would obey instead of show.
func Printable(text string) string {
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

// Counted returns such as "1 node" or "2 nodes".
func Counted(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	if stem, found := strings.CutSuffix(noun, "gy"); found {
		noun = stem + "gie"
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// FirstOf names the first few, and counts the rest.
func FirstOf(names []string) string {
	const shown = 3
	if len(names) <= shown+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
