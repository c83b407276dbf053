//go:build !linux

package notice

import (
	"context"
	"errors"
	"fmt"
)

// Folder is a watched folder. Only Linux has any.
type Folder struct{}

// WatchFolder fails: it needs Linux.
func WatchFolder(_ context.Context, dir string, _ func()) (*Folder, error) {
	return nil, fmt.Errorf("watching %s needs Linux: %w", dir, errors.ErrUnsupported)
}

// Writing knows of no writers.
func (*Folder) Writing(string) bool { return false }

// WatchDevices fails: it needs Linux.
func WatchDevices(context.Context, func()) error {
	return fmt.Errorf("listening for devices needs Linux: %w", errors.ErrUnsupported)
}
