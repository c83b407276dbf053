package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// Isolate makes cmd start in new namespaces.
func Isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID}
}

// Furnish is the first call of an isolated process. It hides the parts of the host that a node
// writes to, and brings up the loopback device with these further IPv4 addresses.
func Furnish(addresses ...string) error {
	if os.Getpid() != 1 {
		return errors.New("this process is not in namespaces of its own")
	}
	if err := hideHost(); err != nil {
		return err
	}
	if err := configureLoopback(addresses); err != nil {
		return fmt.Errorf("configure the loopback device: %w", err)
	}
	return nil
}
