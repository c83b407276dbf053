package hostfs

import (
	"errors"
	"io/fs"
	"path"
	"strings"
	"syscall"
)

// openFD opens name as the host's kernel would. Its error is one of this package's.
func (f FS) openFD(name string, flags int) (int, error) {
	flags |= syscall.O_CLOEXEC
	if fd, settled, err := f.openAtOnce(name, flags); settled {
		return fd, err
	}
	local, err := f.local(name)
	if err != nil {
		return -1, f.explain(name, err)
	}
	fd, err := uninterrupted(func() (int, error) { return syscall.Open(local, flags, 0) })
	if err != nil {
		return -1, f.explain(name, err)
	}
	return fd, nil
}

// openAtOnce lets the kernel walk the path where that cannot leave the host, which saves a system call for each part.
// Only a file or its absence settles the matter: the kernel may be older than Linux 5.6, or a link may need resolve.
func (f FS) openAtOnce(name string, flags int) (fd int, settled bool, err error) {
	if f.layout.stepwise || strings.Contains(name, "..") {
		return -1, false, nil
	}
	switch {
	case f.holds(name):
		if fd, err = openBeneath(f.held.fd, name, flags); errors.Is(err, syscall.ENOENT) {
			return -1, true, fs.ErrNotExist // The directory is open, so its mount is there.
		}
		if err == nil {
			return fd, true, nil
		}
		fallthrough
	case f.held != nil:
		inSysfs, found := strings.CutPrefix(f.abs(name), "/sys/")
		if !found || f.held.sysfs < 0 {
			return -1, false, nil
		}
		fd, err = openBeneath(f.held.sysfs, inSysfs, flags)
	case f.layout.native:
		return -1, false, nil
	default:
		fd, err = openWithoutLinks(f.layout.locate(f.abs(name)), flags)
	}
	if errors.Is(err, syscall.ENOENT) {
		return -1, true, f.explain(name, err)
	}
	return fd, err == nil, nil
}

// holds reports whether name starts at a directory that is open.
func (f FS) holds(name string) bool {
	return f.held != nil && f.held.fd >= 0 && !path.IsAbs(name)
}

func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, syscall.EINTR) {
			return n, err
		}
	}
}

func release(fd int) {
	if fd >= 0 {
		_ = syscall.Close(fd)
	}
}
