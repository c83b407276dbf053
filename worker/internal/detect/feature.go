package detect

import (
	"context"
	"errors"
	"time"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/worker/internal/source"
)

var errVanished = errors.New("its file has gone, but it cannot change before a reboot")

// feature is what is known of one feature.
type feature struct {
	source.Feature
	key string

	value   source.Value // The last good one.
	fault   error        // Why the last pass could not read it.
	existed bool         // It has been present during this boot.
	reads   guard
}

func (f *feature) refresh(ctx context.Context, host hostfs.FS, timeout time.Duration) {
	value, err := guarded(ctx, &f.reads, timeout, func() (source.Value, error) {
		value, err := f.Read(host)
		return validValue(value), err
	})
	if err == nil && f.FixedAtBoot && f.existed && !value.Present() {
		err = errVanished
	}
	if f.fault = err; err == nil {
		f.value = value
		f.existed = f.existed || value.Present()
	}
}
