package terminal

import (
	"fmt"
	"io"
	"sync"
	"time"
)

const (
	// quickWork shows no progress at all.
	quickWork   = 500 * time.Millisecond
	redrawEvery = 100 * time.Millisecond
)

// Progress shows how far long work has come, in one line of a terminal. A nil Progress shows nothing.
type Progress struct {
	out io.Writer

	mu          sync.Mutex
	step        string
	done, total int
	next        time.Time
	drawn       bool
}

// NewProgress returns nil unless out is a terminal.
func NewProgress(out io.Writer) *Progress {
	if !Is(out) {
		return nil
	}
	return &Progress{out: out, next: time.Now().Add(quickWork)}
}

// Begin starts a step. A total of 0 is not known.
func (p *Progress) Begin(step string, total int) {
	p.update(func() { p.step, p.done, p.total = step, 0, total })
}

// Advance counts one more as done.
func (p *Progress) Advance() { p.update(func() { p.done++ }) }

func (p *Progress) update(change func()) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if change(); time.Now().Before(p.next) {
		return
	}
	count := fmt.Sprint(p.done)
	if p.total >= max(p.done, 1) {
		count += fmt.Sprint(" of ", p.total)
	}
	_, _ = fmt.Fprintf(p.out, "\r\x1b[K%s: %s", p.step, count)
	p.next, p.drawn = time.Now().Add(redrawEvery), true
}

// Clear takes the line away.
func (p *Progress) Clear() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.drawn {
		_, _ = io.WriteString(p.out, "\r\x1b[K")
	}
	p.drawn = false
}
