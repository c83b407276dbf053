// Package version tells which build of Holdfast is running.
package version

import "runtime/debug"

// stamped is set by the linker in release builds.
var stamped string

// Get returns the stamped version, else the module version that the Go toolchain recorded.
func Get() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
