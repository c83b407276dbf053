package detect

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// listing has paths within a folder.
type listing struct {
	files, subdirs []string
	// faults has the subdirectories that cannot be listed.
	faults map[string]error
}

func (f *folder[T]) list() (listing, error) {
	names, err := f.visible("")
	found := listing{faults: map[string]error{}}
	for _, name := range names {
		if !f.nested || !f.isRealDir(name) {
			found.files = append(found.files, name)
			continue
		}
		found.subdirs = append(found.subdirs, name)
		inner, err := f.visible(name)
		if err != nil {
			found.faults[name] = err
		}
		for _, file := range inner {
			found.files = append(found.files, name+"/"+file)
		}
	}
	if len(found.files) > maxFolderFiles {
		return listing{}, fmt.Errorf("%s has %d files, and the limit is %d", f.dir, len(found.files), maxFolderFiles)
	}
	return found, err
}

// visible leaves out hidden entries, among which a ConfigMap has each of its files a second time.
func (f *folder[T]) visible(subdir string) ([]string, error) {
	names, err := f.host.List(path.Join(f.dir, subdir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, ".") }), nil
}

func (f *folder[T]) isRealDir(name string) bool {
	name = path.Join(f.dir, name)
	if info, err := f.host.Stat(name); err != nil || !info.IsDir() {
		return false
	}
	_, notLink := f.host.LinkName(name)
	return notLink != nil
}

// names returns the files in order, those of a subdirectory in its place.
func (f *folder[T]) names() []string {
	return slices.SortedFunc(maps.Keys(f.files), func(a, b string) int {
		return slices.Compare(strings.Split(a, "/"), strings.Split(b, "/"))
	})
}

func (f *folder[T]) locations() []string {
	dirs := []string{f.host.Locate(f.dir)}
	for _, subdir := range f.subdirs {
		dirs = append(dirs, f.host.Locate(path.Join(f.dir, subdir)))
	}
	return dirs
}

// Folders returns where on this machine PassFiles reads. A pass can change that, by finding a subdirectory.
func (d *Detector) Folders() (dirs []string) {
	if d.files != nil {
		dirs = d.files.locations()
	}
	if d.ruleFiles != nil {
		dirs = append(dirs, d.ruleFiles.locations()...)
	}
	return dirs
}

// WaitForWriters makes passes keep a file's last content while it has only just changed,
// or while writing says that it is still open. Its path begins with one of Folders.
func (d *Detector) WaitForWriters(writing func(path string) bool) {
	if d.files != nil {
		d.files.writing = writing
	}
	if d.ruleFiles != nil {
		d.ruleFiles.writing = writing
	}
}
