//go:build !linux

package sandbox

import (
	"errors"
	"os/exec"
)

// Isolate does nothing: only Linux has namespaces.
func Isolate(*exec.Cmd) {}

// Furnish fails: only Linux has namespaces.
func Furnish(...string) error { return errors.ErrUnsupported }

// MountTmpfs fails: only Linux has namespaces.
func MountTmpfs(string) (unmount func(), err error) { return nil, errors.ErrUnsupported }
