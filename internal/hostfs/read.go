package hostfs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// maxValue is what sysfs gives an attribute on most machines: one page.
	maxValue = 4096
	// MaxFile is the size in bytes of the largest file that is read whole.
	MaxFile = 16 << 20
)

// Dir returns the directory name, which makes reads below it cheaper.
func (f FS) Dir(name string) (FS, error) {
	resolved, err := f.resolve(name)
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
	// An os.File would wait and try again for ever where a broken driver answers EAGAIN.
	fd, err := f.openFD(name, syscall.O_RDONLY)
	if err != nil {
		return "", err
	}
	defer release(fd)
	var buffer [maxValue + 1]byte
	n, err := uninterrupted(func() (int, error) { return syscall.Read(fd, buffer[:]) })
	if n > maxValue {
		err = tooLarge(maxValue)
	}
	if err != nil {
		return "", f.explain(name, err)
	}
	return string(bytes.TrimSpace(buffer[:n])), nil
}

func tooLarge(limit int) error { return fmt.Errorf("larger than the limit of %d bytes", limit) }

// ReadFile returns a whole file of up to MaxFile bytes.
func (f FS) ReadFile(name string) ([]byte, error) {
	return open(f, name, 0, func(file *os.File) ([]byte, error) {
		info, err := file.Stat()
		if err != nil {
			return nil, err
		}
		return readAll(file, int(min(info.Size(), MaxFile)))
	})
}

// ReadAll reads to the end, which has to come within MaxFile bytes.
func ReadAll(reader io.Reader) ([]byte, error) { return readAll(reader, 0) }

func readAll(reader io.Reader, likelySize int) ([]byte, error) {
	data := bytes.NewBuffer(make([]byte, 0, likelySize+maxValue))
	_, err := data.ReadFrom(io.LimitReader(reader, MaxFile+1))
	if data.Len() > MaxFile {
		return nil, tooLarge(MaxFile)
	}
	return data.Bytes(), err
}

// List returns the sorted names in a directory.
func (f FS) List(name string) ([]string, error) {
	names, err := open(f, name, syscall.O_DIRECTORY, func(dir *os.File) ([]string, error) { return dir.Readdirnames(0) })
	slices.Sort(names)
	return names, err
}

func open[T any](f FS, name string, flags int, read func(*os.File) (T, error)) (T, error) {
	var none T
	fd, err := f.openFD(name, syscall.O_RDONLY|flags)
	if err != nil {
		return none, err
	}
	file := os.NewFile(uintptr(fd), name)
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
	target, err := f.readlink(name)
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.ENOENT) && f.holds(name) {
		return "", fs.ErrNotExist
	}
	if err != nil {
		return "", f.explain(name, err)
	}
	return path.Base(target), nil
}

func (f FS) readlink(name string) (string, error) {
	if f.holds(name) && !strings.Contains(name, "/") {
		var buffer [unix.PathMax]byte
		n, err := unix.Readlinkat(f.held.fd, name, buffer[:])
		return string(buffer[:max(n, 0)]), err
	}
	dir, err := f.local(path.Dir(name))
	if err != nil {
		return "", err
	}
	return os.Readlink(path.Join(dir, path.Base(name)))
}
