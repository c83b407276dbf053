package hostfs

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"syscall"
)

// Probe reads files that may be missing. It remembers the first real fault, so that its user checks once, at the end.
type Probe struct {
	fs    FS
	fault *error
	quiet error // Counts as a missing file.
}

// Probe starts a series of reads below f.
func (f FS) Probe() Probe { return Probe{fs: f, fault: new(error)} }

// Err returns the first fault of this probe and of those made from it.
func (p Probe) Err() error { return *p.fault }

// Found reports whether err is nil, and remembers it unless it says that a file is missing.
func (p Probe) Found(err error) bool {
	if err != nil && *p.fault == nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, p.quiet) {
		*p.fault = err
	}
	return err == nil
}

// Dir returns a probe of the directory name, if that exists.
func (p Probe) Dir(name string) (Probe, bool) {
	dir, err := p.fs.Dir(name)
	p.fs = dir
	return p, p.Found(err)
}

// Own is FS.Own.
func (p Probe) Own() Probe {
	p.fs = p.fs.Own()
	return p
}

// Ignoring returns a probe to which errno means that there is no value, as some sysfs files say it.
func (p Probe) Ignoring(errno syscall.Errno) Probe {
	p.quiet = errno
	return p
}

// Int returns a value that has to be a decimal number.
func (p Probe) Int(name string) (int64, bool) {
	text, found := p.Value(name)
	if !found {
		return 0, false
	}
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, p.Found(fmt.Errorf("%s holds %.40q, which is no number", p.fs.abs(name), text))
	}
	return number, true
}

// Value is FS.Value.
func (p Probe) Value(name string) (string, bool) {
	value, err := p.fs.Value(name)
	return value, p.Found(err)
}

// Text is FS.ReadFile.
func (p Probe) Text(name string) (string, bool) {
	data, err := p.fs.ReadFile(name)
	return string(data), p.Found(err)
}

// List is FS.List.
func (p Probe) List(name string) ([]string, bool) {
	names, err := p.fs.List(name)
	return names, p.Found(err)
}

// LinkName is FS.LinkName.
func (p Probe) LinkName(name string) (string, bool) {
	target, err := p.fs.LinkName(name)
	return target, p.Found(err)
}

// Exists reports whether name leads to a file.
func (p Probe) Exists(name string) bool {
	fd, err := p.fs.openFD(name, pathOnly)
	release(fd)
	return p.Found(err)
}

// Copy stores the value of each of the files that exists under its name.
func (p Probe) Copy(into map[string]string, names ...string) {
	for _, name := range names {
		if value, found := p.Value(name); found {
			into[name] = value
		}
	}
}
