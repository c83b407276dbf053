package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

const barWidth = 24

// progress draws a bar for each step on a terminal, and otherwise writes a line when the step ends.
type progress struct {
	out      io.Writer
	title    string
	terminal bool
}

func newProgress(out io.Writer, title string) *progress {
	file, isFile := out.(*os.File)
	return &progress{out, title, isFile && term.IsTerminal(int(file.Fd()))}
}

// show follows done, which may be nil, until the step ends.
func (p *progress) show(step string, total int, done func() int) (end func()) {
	began, ended := time.Now(), make(chan struct{})
	draw := func(count int, ending string) {
		filled := barWidth * min(count, total) / max(total, 1)
		_, _ = fmt.Fprintf(p.out, "%s: %-26s [%s%s] %4.0f s%s", p.title, step,
			strings.Repeat("#", filled), strings.Repeat(".", barWidth-filled), time.Since(began).Seconds(), ending)
	}
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for p.terminal && done != nil {
			draw(done(), "\r")
			select {
			case <-ended:
				return
			case <-time.After(250 * time.Millisecond):
			}
		}
	})
	return func() {
		close(ended)
		drawing.Wait()
		if done == nil {
			draw(total, "\n")
		} else {
			draw(done(), "\n")
		}
	}
}
