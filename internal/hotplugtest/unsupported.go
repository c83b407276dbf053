//go:build !linux

package hotplugtest

import "testing"

// PlugBlockDevice skips the test: it needs Linux.
func PlugBlockDevice(t testing.TB) (name string) {
	t.Helper()
	t.Skip("plugging in a block device needs Linux")
	return ""
}
