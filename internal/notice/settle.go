// Package notice tells a daemon when a look at the host is worth making early: a folder
// has changed, or a device has come or gone.
package notice

import (
	"context"
	"time"

	"github.com/holdfast-k8s/holdfast/internal/daemon"
)

// Settle is how long things must be quiet before a change is reported.
const Settle = 250 * time.Millisecond

// longestWait bounds the wait for quiet, so that one busy file cannot hide the others.
const longestWait = 700 * time.Millisecond

// settler turns bursts of events into single calls.
type settler daemon.Signal

func newSettler() settler { return settler(daemon.NewSignal()) }

// poke records an event. It never blocks.
func (s settler) poke() { daemon.Signal(s).Raise() }

// run follows every poke with a call of changed, and keeps calls gap apart, until ctx ends.
func (s settler) run(ctx context.Context, gap time.Duration, changed func()) {
	var due <-chan time.Time
	var earliest, latest time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-s:
			if due == nil {
				latest = time.Now().Add(longestWait)
			}
			due = time.After(max(time.Until(earliest), min(Settle, time.Until(latest))))
		case <-due:
			if ctx.Err() != nil {
				return
			}
			due, earliest = nil, time.Now().Add(gap)
			changed()
		}
	}
}
