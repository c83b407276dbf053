package hostfs

import (
	"errors"
	"io/fs"
	"iter"
	"syscall"

	"golang.org/x/sys/unix"
)

// heldDir holds descriptors of a directory and of /sys, within which that directory's links stay. Either may be -1.
type heldDir struct{ fd, sysfs int }

// Subdirs yields a probe of each directory in name, or link to one, in the order of their names.
// Each probe is good only until the next.
func (p Probe) Subdirs(name string) iter.Seq[Probe] {
	return func(yield func(Probe) bool) {
		p.walk(name, func(_ Probe, _ string, entry Probe) bool { return entry.fs.held.fd < 0 || yield(entry) })
	}
}

// Collect joins what describe says of each device in a directory such as /sys/block, in the order of their names.
// It returns nil only if the directory is missing. A device that is removed meanwhile is left out, and so are its faults.
// The probe of a device is good only until describe returns.
func Collect[T any](p Probe, dir string, describe func(name string, device Probe) []T) []T {
	all := []T{}
	found := p.walk(dir, func(parent Probe, name string, device Probe) bool {
		var fault error
		device.fault = &fault
		described := describe(name, device)
		if parent.Found(parent.fs.lists(name)) {
			p.Found(fault)
			all = append(all, described...)
		}
		return true
	})
	if !found {
		return nil
	}
	return all
}

// walk visits the entries of a directory but for its files, which sysfs mixes in, such as cpufreq/boost.
func (p Probe) walk(dir string, visit func(parent Probe, name string, entry Probe) bool) (found bool) {
	names, found := p.List(dir)
	if !found || len(names) == 0 {
		return found
	}
	parent, found := p.Dir(dir)
	if !found {
		return false
	}
	sysfs, _ := p.fs.openFD("/sys", pathOnly|syscall.O_DIRECTORY) // Without it, reads only take longer.
	defer release(sysfs)
	fd, err := parent.fs.openFD(".", pathOnly|syscall.O_DIRECTORY)
	if !p.Found(err) {
		return false
	}
	defer release(fd)
	parent.fs.held = &heldDir{fd: fd, sysfs: sysfs}
	for _, name := range names {
		if !parent.enter(name, visit) {
			break
		}
	}
	return true
}

// enter visits a link that leads nowhere too, as a directory with no files.
func (p Probe) enter(name string, visit func(parent Probe, name string, entry Probe) bool) bool {
	entry := p
	entry.fs.dir, entry.fs.linked = p.fs.abs(name), true
	fd, err := p.fs.openFD(entry.fs.dir, pathOnly|syscall.O_DIRECTORY)
	if errors.Is(err, syscall.ENOTDIR) || !p.Found(err) && !errors.Is(err, fs.ErrNotExist) {
		return true
	}
	defer release(fd)
	entry.fs.held = &heldDir{fd: fd, sysfs: p.fs.held.sysfs}
	return visit(p, name, entry)
}

// lists returns nil if the open directory still has an entry.
func (f FS) lists(name string) error {
	var stat unix.Stat_t
	if err := unix.Fstatat(f.held.fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return f.explain(name, err)
	}
	return nil
}
