// Package hostfs reads the files of a host, wherever they are mounted, and tells a missing file from a fault.
//
// Paths are the host's own, such as /sys/bus/pci. An error is fs.ErrNotExist only if the file is really absent.
package hostfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
)

// ErrNoMount marks a file that cannot be looked for, because the part of the host that holds it is not there.
var ErrNoMount = errors.New("host mount is missing")

// FS is a directory of a host, at first its root.
type FS struct {
	layout *layout
	dir    string // Has no symbolic links, unless the layout is native or linked is set.
	linked bool
	held   *heldDir // Set while the directory is open.
}

// layout says where a host's files are on this machine.
type layout struct {
	locate func(hostPath string) string
	native bool    // The host is this process's root, so the kernel resolves links correctly.
	mounts []mount // The parts that have to be there. The first match counts.
	own    *layout // The worker's own files, if they are apart from the host's.
	// stepwise resolves every path part by part, as a kernel without openat2 makes necessary.
	stepwise bool
}

// mount is a directory of the host, and a path whose existence shows that it is mounted.
type mount struct{ dir, witness string }

// New returns the host under root. Without a root, that is the /host-* mounts if there are any, and else this machine.
func New(root string) (FS, error) {
	if root == "" {
		return discover("/"), nil
	}
	root, err := filepath.Abs(root)
	if err != nil {
		return FS{}, fmt.Errorf("host root: %w", err)
	}
	if info, err := os.Stat(root); err != nil {
		return FS{}, fmt.Errorf("host root: %w", err)
	} else if !info.IsDir() {
		return FS{}, fmt.Errorf("host root %s is not a directory", root)
	}
	return FS{layout: tree(root), dir: "/"}, nil
}

// tree is the layout of a whole host in one directory.
func tree(root string) *layout {
	return &layout{
		locate: func(hostPath string) string { return filepath.Join(root, hostPath) },
		native: root == "/",
		mounts: []mount{{"/sys", "/sys/devices"}, {"/proc", "/proc/sys"}, {"/etc", "/etc"}},
	}
}

// discover looks in root for a worker pod's mounts. One is enough: with the others missing,
// the container's own files must not pass for the host's.
func discover(root string) FS {
	pod := &layout{
		own: tree(root),
		locate: func(hostPath string) string {
			if within("/proc", hostPath) && hostPath != "/proc/swaps" {
				return filepath.Join(root, hostPath)
			}
			return filepath.Join(root, "host-"+hostPath[1:])
		},
		mounts: []mount{
			{"/sys", "/sys/devices"}, {"/boot", "/boot"}, {"/lib", "/lib"}, {"/usr/lib", "/usr/lib"},
			{"/etc/os-release", "/etc/os-release"}, {"/proc/swaps", "/proc/swaps"},
		},
	}
	for _, m := range pod.mounts {
		if _, err := os.Lstat(pod.locate(m.dir)); !isMissing(err) {
			return FS{layout: pod, dir: "/"}
		}
	}
	return FS{layout: pod.own, dir: "/"}
}

// Own returns the root for paths that are given to the worker itself, such as those in its config.
// It differs from the host's only in a pod.
func (f FS) Own() FS {
	if f.layout.own != nil {
		return FS{layout: f.layout.own, dir: "/"}
	}
	return FS{layout: f.layout, dir: "/"}
}

// Locate returns where a path of the host is on this machine.
func (f FS) Locate(name string) string { return f.layout.locate(f.abs(name)) }

func (f FS) abs(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(f.dir, name)
}

// explain turns a failure to reach name into this package's kind of error.
func (f FS) explain(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	hostPath := f.abs(name)
	if isMissing(err) {
		err = fs.ErrNotExist
		for _, m := range f.layout.mounts {
			if !within(m.dir, hostPath) {
				continue
			}
			if _, err := os.Lstat(f.layout.locate(m.witness)); err != nil {
				return fmt.Errorf("%w: there is no %s", ErrNoMount, f.layout.locate(m.witness))
			}
			break
		}
	}
	return &fs.PathError{Op: "read", Path: hostPath, Err: err}
}

// isMissing includes ENODEV, which sysfs answers for a device that has just been removed.
func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENODEV)
}

func within(dir, name string) bool {
	rest, found := strings.CutPrefix(name, dir)
	return found && (rest == "" || rest[0] == '/')
}
