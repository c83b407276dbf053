package detect

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/holdfast-k8s/holdfast/worker/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/worker/internal/source"
)

var errVanished = errors.New("its file has gone, but it cannot change before a reboot")

// feature is what is known of one feature.
type feature struct {
	source.Feature
	source, key string

	value   source.Value // The last good one.
	fault   error        // Why the last pass could not read it.
	existed bool         // It has been present during this boot.

	running atomic.Int32 // Reads that have not returned.
	skipped int          // Passes since the last read began.
}

func (f *feature) refresh(ctx context.Context, host hostfs.FS, timeout time.Duration) {
	// A read that hangs in the kernel cannot be cancelled and keeps its thread. Each one doubles
	// the number of passes before the next attempt, so they stay few and recovery is still noticed.
	if hanging := f.running.Load(); hanging > 0 && f.skipped+1 < 1<<(hanging-1) {
		f.skipped++
		f.fault = timedOut(timeout)
		return
	}
	f.skipped = 0
	value, err := f.read(ctx, host, timeout)
	if err == nil && f.FixedAtBoot && f.existed && !value.Present() {
		err = errVanished
	}
	if f.fault = err; err == nil {
		f.value = value
		f.existed = f.existed || value.Present()
	}
}

func (f *feature) read(ctx context.Context, host hostfs.FS, timeout time.Duration) (source.Value, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, timedOut(timeout))
	defer cancel()
	var value source.Value
	done := make(chan error, 1)
	f.running.Add(1)
	go func() {
		var err error
		defer func() {
			// Libraries parse what the host offers, and their failure must cost only this feature too.
			if cause := recover(); cause != nil {
				err = fmt.Errorf("reading crashed: %v", cause)
			}
			f.running.Add(-1)
			done <- err
		}()
		value, err = f.Read(host)
		value = validValue(value)
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return source.Value{}, context.Cause(ctx)
	}
}

func timedOut(timeout time.Duration) error {
	return fmt.Errorf("reading did not finish within %s", timeout)
}
