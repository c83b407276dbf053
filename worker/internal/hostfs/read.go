package hostfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
)

const (
	// maxValue is what sysfs gives an attribute on most machines: one page.
	maxValue = 4096
	// MaxFile is the size in bytes of the largest file that is read whole.
	MaxFile = 16 << 20
)

// Dir returns the directory name, which makes reads below it cheaper.
func (f FS) Dir(name string) (FS, error) {
	resolved, _, err := f.resolve(name)
	if err == nil && f.layout.native {
		_, err = os.Stat(resolved)
	}
	if err != nil {
		return FS{}, f.explain(name, err)
	}
	return FS{layout: f.layout, dir: resolved}, nil
}

// Value returns a short value, as in sysfs, without the space around it.
func (f FS) Value(name string) (string, error) {
	local, err := f.local(name)
	if err != nil {
		return "", f.explain(name, err)
	}
	// An os.File would wait and try again for ever where a broken driver answers EAGAIN.
	fd, err := uninterrupted(func() (int, error) { return syscall.Open(local, syscall.O_RDONLY|syscall.O_CLOEXEC, 0) })
	if err != nil {
		return "", f.explain(name, err)
	}
	defer func() { _ = syscall.Close(fd) }()
	var buffer [maxValue]byte
	n, err := uninterrupted(func() (int, error) { return syscall.Read(fd, buffer[:]) })
	if err != nil {
		return "", f.explain(name, err)
	}
	return strings.TrimSpace(string(buffer[:n])), nil
}

func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, syscall.EINTR) {
			return n, err
		}
	}
}

// ReadFile returns a whole file of up to MaxFile bytes.
func (f FS) ReadFile(name string) ([]byte, error) {
	return open(f, name, 0, func(file *os.File) ([]byte, error) { return ReadAll(file) })
}

// ReadAll reads to the end, which has to come within MaxFile bytes.
func ReadAll(reader io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(reader, MaxFile+1))
	if len(data) > MaxFile {
		return nil, fmt.Errorf("larger than the limit of %d bytes", MaxFile)
	}
	return data, err
}

// List returns the sorted names in a directory.
func (f FS) List(name string) ([]string, error) {
	names, err := open(f, name, syscall.O_DIRECTORY, func(dir *os.File) ([]string, error) { return dir.Readdirnames(0) })
	slices.Sort(names)
	return names, err
}

func open[T any](f FS, name string, flags int, read func(*os.File) (T, error)) (T, error) {
	var none T
	local, err := f.local(name)
	if err != nil {
		return none, f.explain(name, err)
	}
	file, err := os.OpenFile(local, os.O_RDONLY|flags, 0)
	if err != nil {
		return none, f.explain(name, err)
	}
	defer func() { _ = file.Close() }()
	result, err := read(file)
	if err != nil {
		return none, f.explain(name, err)
	}
	return result, nil
}

// Stat describes the file that name leads to.
func (f FS) Stat(name string) (fs.FileInfo, error) {
	local, err := f.local(name)
	if err != nil {
		return nil, f.explain(name, err)
	}
	info, err := os.Stat(local)
	if err != nil {
		return nil, f.explain(name, err)
	}
	return info, nil
}

// LinkName returns the last element of a symbolic link's target, which is how sysfs names a driver.
// Anything but a link counts as missing.
func (f FS) LinkName(name string) (string, error) {
	dir, err := f.local(path.Dir(name))
	if err != nil {
		return "", f.explain(name, err)
	}
	target, err := os.Readlink(path.Join(dir, path.Base(name)))
	if errors.Is(err, syscall.EINVAL) {
		err = fs.ErrNotExist
	}
	if err != nil {
		return "", f.explain(name, err)
	}
	return path.Base(target), nil
}
