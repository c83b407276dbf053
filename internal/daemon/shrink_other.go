//go:build !linux

package daemon

import "runtime/debug"

// Shrink gives back the heap that only start-up needed.
func Shrink() { debug.FreeOSMemory() }
