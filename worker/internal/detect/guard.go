package detect

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// guard counts the reads of one input that hang.
type guard struct {
	running atomic.Int32 // Reads that have not returned.
	skipped int          // Passes since the last read began.
}

// guarded turns a read that hangs or crashes into an error.
func guarded[T any](ctx context.Context, g *guard, timeout time.Duration, read func() (T, error)) (T, error) {
	var none, value T
	// A read that hangs in the kernel cannot be cancelled and keeps its thread. Each one doubles
	// the number of passes before the next attempt, so they stay few and recovery is still noticed.
	if hanging := g.running.Load(); hanging > 0 && g.skipped+1 < 1<<(hanging-1) {
		g.skipped++
		return none, timedOut(timeout)
	}
	g.skipped = 0
	done := make(chan error, 1)
	g.running.Add(1)
	go func() {
		var err error
		defer func() {
			// Libraries parse what the host offers, and their failure must cost only this feature too.
			if cause := recover(); cause != nil {
				err = fmt.Errorf("reading crashed: %v", cause)
			}
			g.running.Add(-1)
			done <- err
		}()
		value, err = read()
	}()
	select {
	case err := <-done:
		return value, err
	case <-time.After(timeout):
		return none, timedOut(timeout)
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

func timedOut(timeout time.Duration) error {
	return fmt.Errorf("reading did not finish within %s", timeout)
}
