package notice

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"k8s.io/klog/v2"
)

const (
	// renewEvery catches what has no event: a new mount, or watches that have become available.
	renewEvery = 30 * time.Second
	// batchPause keeps a flood of events from taking a whole core.
	batchPause = 10 * time.Millisecond
)

// Folder is a watched folder.
type Folder struct {
	dir     string
	log     klog.Logger
	queue   *os.File
	conn    syscall.RawConn
	settler settler

	mu      sync.Mutex
	watches *watches
	renewAt time.Time
	writers writers
}

// WatchFolder calls changed once a change in dir has settled, until ctx ends. The folder
// need not exist, and symlinks are followed, both on the way to it and from its entries.
func WatchFolder(ctx context.Context, dir string, changed func()) (*Folder, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("watching %s: %w", dir, err)
	}
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, fmt.Errorf("watching %s: no inotify instance (see fs.inotify.max_user_instances): %w", dir, err)
	}
	f := &Folder{
		dir: absolute, log: klog.FromContext(ctx), queue: os.NewFile(uintptr(fd), "inotify"),
		settler: newSettler(), watches: &watches{}, writers: writers{files: map[place]*activity{}},
	}
	if f.conn, err = f.queue.SyscallConn(); err != nil {
		return nil, errors.Join(fmt.Errorf("watching %s: %w", dir, err), f.queue.Close())
	}
	f.renew(fd, time.Now())
	context.AfterFunc(ctx, func() { _ = f.queue.Close() })
	go f.settler.run(ctx, 0, changed)
	go f.listen(ctx)
	return f, nil
}

// Writing reports whether what was just read from the named entry may be half-written:
// its writer has not closed it, or did so only after the read began. Ask once, after
// reading. A call of changed follows when it is worth reading again. Readers cannot be
// told apart, so another program's read before a write costs one needless true.
//
// A writer that had the file open before the watch began is only known by its
// writes, and counts as done half a second after each. A nil Folder knows of no writers.
func (f *Folder) Writing(name string) bool {
	if f == nil {
		return false
	}
	awaitTruncation(filepath.Join(f.dir, name))
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.catchUp() != nil {
		return false
	}
	a := f.writers.files[f.watches.entries[name]]
	if a == nil {
		return false
	}
	torn := a.torn
	a.read, a.torn = false, false
	if torn && !a.unfinished() {
		f.settler.poke()
	}
	return torn || a.unfinished()
}

// awaitTruncation covers the moment in which a file is already empty but its event is
// not yet queued. Both happen under the inode's lock, which SEEK_DATA waits for.
func awaitTruncation(path string) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 0 {
		return
	}
	if fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0); err == nil {
		_, _ = unix.Seek(fd, 0, unix.SEEK_DATA)
		_ = unix.Close(fd)
	}
}

func (f *Folder) listen(ctx context.Context) {
	for {
		f.mu.Lock()
		err := f.catchUp()
		f.mu.Unlock()
		if err == nil {
			time.Sleep(batchPause)
			// Only wait here: events leave the queue under the lock, or Writing could miss some.
			err = f.conn.Read(func(fd uintptr) bool {
				size, err := queued(int(fd))
				return size > 0 || err != nil
			})
		}
		if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			if ctx.Err() == nil {
				f.log.Error(err, "Stopped watching; changes wait for the periodic pass", "folder", f.dir)
			}
			return
		}
	}
}

// catchUp applies all that the kernel has queued. The caller holds the lock.
func (f *Folder) catchUp() error {
	var readErr error
	err := f.conn.Control(func(fd uintptr) {
		var events []event
		events, readErr = readQueue(int(fd))
		f.apply(int(fd), events, time.Now())
	})
	if err = errors.Join(err, readErr); err != nil {
		return err
	}
	expired, next := f.writers.expire(time.Now(), f.renewAt)
	if expired {
		f.settler.poke()
	}
	return f.queue.SetReadDeadline(next)
}

func (f *Folder) apply(fd int, events []event, now time.Time) {
	stale, lost := !now.Before(f.renewAt), false
	for _, e := range events {
		lost = lost || e.is(unix.IN_Q_OVERFLOW)
		if !f.watches.cover(e.place) {
			continue
		}
		f.writers.record(e, now)
		stale = stale || e.is(nameEvents|selfEvents|unix.IN_ATTRIB)
		if !e.is(readEvents) {
			f.settler.poke()
		}
	}
	if stale || lost {
		before := f.watches.entries
		f.renew(fd, now)
		if lost || !maps.Equal(before, f.watches.entries) {
			f.settler.poke()
		}
	}
	if lost {
		f.distrustRecentWrites(now)
	}
}

func (f *Folder) renew(fd int, now time.Time) {
	next := placeWatches(fd, f.dir)
	if next.problem != nil && f.watches.problem == nil {
		f.log.Error(next.problem, "Some changes will wait for the periodic pass", "folder", f.dir)
	}
	f.watches.retire(next)
	f.watches, f.renewAt = next, now.Add(renewEvery)
	maps.DeleteFunc(f.writers.files, func(at place, _ *activity) bool { return !next.cover(at) })
}

// distrustRecentWrites starts over after an overflow, when any file written lately may still be open.
func (f *Folder) distrustRecentWrites(now time.Time) {
	clear(f.writers.files)
	for name, at := range f.watches.entries {
		info, err := os.Stat(filepath.Join(f.dir, name))
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		if age := max(now.Sub(info.ModTime()), 0); age < longestSilence {
			f.writers.files[at] = &activity{modified: now.Add(-age), unsure: true}
		}
	}
}
