package notice

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// maxLinks is the kernel's own limit on symlinks in one path.
const maxLinks = 40

// watches covers every directory that the kernel passes through on its way to
// a folder and to the files behind its entries.
type watches struct {
	fd      int
	folder  int              // the folder's own watch; 0 while it is missing
	places  map[place]bool   // what matters, besides every name in the folder
	entries map[string]place // where each entry leads
	problem error            // the first thing that exists but cannot be watched
}

func placeWatches(fd int, dir string) *watches {
	w := &watches{fd: fd, places: map[place]bool{}, entries: map[string]place{}}
	dir, _, found := w.follow("/", dir, pathMask)
	if !found {
		return w
	}
	w.folder = w.add(dir, contentMask|unix.IN_ONLYDIR)
	// The pass reports a folder that cannot be listed.
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path, at, found := w.follow(dir, entry.Name(), contentMask)
		w.entries[entry.Name()] = at
		if found {
			// The kernel merges equal neighbours in the queue, which would spoil the count
			// of opens; this watch's events keep them apart. It also hears of hard links.
			w.add(path, unix.IN_ATTRIB|readEvents|writeEvents)
		}
	}
	return w
}

// follow resolves path from dir, watching each directory before it looks inside so
// that no change falls in between. The last directory is watched with lastMask.
func (w *watches) follow(dir, path string, lastMask uint32) (resolved string, at place, found bool) {
	steps := split(path)
	for links := 0; len(steps) > 0; {
		name, mask := steps[0], uint32(pathMask)
		if steps = steps[1:]; len(steps) == 0 {
			mask = lastMask
		}
		at = place{w.add(dir, mask|unix.IN_ONLYDIR), name}
		w.places[at] = true
		next := filepath.Join(dir, name)
		target, err := os.Readlink(next)
		switch {
		case errors.Is(err, unix.EINVAL): // not a symlink
			dir = next
		case err != nil || links == maxLinks:
			return "", at, false
		default:
			links++
			steps = append(split(target), steps...)
			if filepath.IsAbs(target) {
				dir = "/"
			}
		}
	}
	return dir, at, true
}

func split(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
}

// add returns the watch on path, or 0 if there can be none.
func (w *watches) add(path string, mask uint32) int {
	watch, err := unix.InotifyAddWatch(w.fd, path, mask|unix.IN_MASK_ADD|unix.IN_DONT_FOLLOW|unix.IN_EXCL_UNLINK)
	if err != nil {
		if errors.Is(err, unix.ENOSPC) {
			err = errors.New("fs.inotify.max_user_watches is used up")
		}
		if w.problem == nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ENOTDIR) {
			w.problem = fmt.Errorf("watching %s: %w", path, err)
		}
		return 0
	}
	w.places[place{watch: watch}] = true
	return watch
}

func (w *watches) cover(at place) bool { return at.watch == w.folder || w.places[at] }

// retire removes the watches that next has no use for.
func (w *watches) retire(next *watches) {
	for at := range w.places {
		if at.name == "" && !next.places[at] {
			// This fails only if the kernel has dropped the watch along with its file.
			_, _ = unix.InotifyRmWatch(w.fd, uint32(at.watch))
		}
	}
}
