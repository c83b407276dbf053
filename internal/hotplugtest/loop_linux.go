package hotplugtest

import (
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// firstLoop is far above the numbers that a host hands out by itself.
const firstLoop = 4000

// PlugBlockDevice creates an empty loop device, which sends an "add" uevent, and returns
// its name in /sys/block. The device is removed when the test ends. The test is skipped
// where none can be created.
func PlugBlockDevice(t testing.TB) (name string) {
	t.Helper()
	control, err := os.OpenFile("/dev/loop-control", os.O_RDWR, 0)
	if err != nil {
		t.Skipf("plugging in a block device needs root and the loop driver: %v", err)
	}
	t.Cleanup(func() { _ = control.Close() })
	fd, number := int(control.Fd()), firstLoop
	for {
		if err = unix.IoctlSetInt(fd, unix.LOOP_CTL_ADD, number); !errors.Is(err, unix.EEXIST) {
			break
		}
		number++
	}
	if err != nil {
		t.Skipf("cannot create a loop device: %v", err)
	}
	name = fmt.Sprintf("loop%d", number)
	t.Cleanup(func() {
		if err := removeLoop(fd, number); err != nil {
			t.Errorf("removing %s: %v", name, err)
		}
	})
	return name
}

// removeLoop waits for udev, which holds a new device open while it probes it.
func removeLoop(control, number int) error {
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		err := unix.IoctlSetInt(control, unix.LOOP_CTL_REMOVE, number)
		if !errors.Is(err, unix.EBUSY) || time.Now().After(deadline) {
			return err
		}
	}
}
