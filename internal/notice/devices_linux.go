package notice

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"k8s.io/klog/v2"
)

const (
	// kernelGroup carries the kernel's own uevents; udev repeats them in another group.
	kernelGroup = 1
	// ueventSize holds the kernel's 2 KiB of variables and a device path.
	ueventSize = 8 << 10
	// deviceGap keeps a storm of uevents from becoming a storm of passes.
	deviceGap = time.Second
)

// WatchDevices calls changed after hardware has come, gone or changed, until ctx ends.
// It returns at once.
//
// The kernel sends the uevents of all but network devices to every network namespace
// that the initial user namespace owns. So an ordinary pod hears them, without
// hostNetwork or any capability. A pod with hostUsers: false, or on a rootless node,
// can listen but hears nothing, and relies on the periodic pass.
func WatchDevices(ctx context.Context, changed func()) error {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_KOBJECT_UEVENT)
	if err != nil {
		return fmt.Errorf("opening a socket for kernel uevents: %w", err)
	}
	socket := os.NewFile(uintptr(fd), "uevents")
	conn, err := socket.SyscallConn()
	if err == nil {
		err = unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: kernelGroup})
	}
	if err != nil {
		return errors.Join(fmt.Errorf("listening for kernel uevents: %w", err), socket.Close())
	}
	settler := newSettler()
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	go settler.run(ctx, deviceGap, changed)
	go func() {
		if err := receiveUevents(conn, settler); ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "Stopped listening for uevents; devices wait for the periodic pass")
		}
	}()
	return nil
}

// receiveUevents runs until the socket fails or is closed.
func receiveUevents(conn syscall.RawConn, settler settler) error {
	buffer := make([]byte, ueventSize)
	for {
		var matters bool
		var failure error
		err := conn.Read(func(fd uintptr) bool {
			size, from, err := unix.Recvfrom(int(fd), buffer, 0)
			matters, failure = judgeReceipt(buffer[:max(size, 0)], from, err)
			return !errors.Is(err, unix.EAGAIN)
		})
		if err = errors.Join(err, failure); err != nil {
			return err
		}
		if matters {
			settler.poke()
		}
	}
}

// judgeReceipt says whether the outcome of one recvfrom calls for a pass.
func judgeReceipt(message []byte, from unix.Sockaddr, err error) (bool, error) {
	switch {
	case errors.Is(err, unix.ENOBUFS): // what was dropped may have mattered
		return true, nil
	case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EINTR):
		return false, nil
	case err != nil:
		return false, err
	}
	sender, ok := from.(*unix.SockaddrNetlink)
	return ok && sender.Pid == 0 && sender.Groups == kernelGroup && concernsHardware(string(message)), nil
}

// concernsHardware reads a uevent: "action@path", then KEY=value pairs, each ended by NUL.
func concernsHardware(message string) bool {
	header, variables, _ := strings.Cut(message, "\x00")
	action, _, found := strings.Cut(header, "@")
	if !found {
		return false
	}
	switch action {
	case "add", "remove", "bind", "unbind", "change", "online", "offline":
	default:
		return false
	}
	for variable := range strings.SplitSeq(variables, "\x00") {
		switch variable {
		// Not net or queues: those come and go with every pod.
		case "SUBSYSTEM=pci", "SUBSYSTEM=usb", "SUBSYSTEM=block", "SUBSYSTEM=nd",
			"SUBSYSTEM=cpu", "SUBSYSTEM=memory", "SUBSYSTEM=infiniband":
			return true
		}
	}
	return false
}
