package detect

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"sync"
	"time"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
)

// Limits on a folder, which keep the report within what the API server stores.
const (
	maxFolderFiles = 256
	maxFolderSize  = 256 << 10
)

// settleTime is how long after its last change a file is trusted to be whole.
const settleTime = 200 * time.Millisecond

var errBeingWritten = errors.New("it is being written")

// folder is a set of files that other programs write, each with its last good content.
type folder[T any] struct {
	host hostfs.FS
	dir  string
	// input names the folder in the provenance.
	input       string
	maxFileSize int64
	parse       func(input string, data []byte) (T, error)
	// nested says to enter real subdirectories, one level deep.
	nested  bool
	options Options
	// writing, if set, says whether the file at a path of this machine is still open for writing. Without it, files are taken as they are.
	writing func(path string) bool

	files map[string]*folderFile[T]
	// subdirs are those that were entered at the last listing.
	subdirs []string
	// fault is why the folder could not be listed, and listed is whether it ever was.
	fault  error
	listed bool
	// unsettled is true if a file was passed over because it had only just changed.
	unsettled bool
	lists     guard
}

type folderFile[T any] struct {
	content *T // The last good one.
	fault   error
	// parsed is the text that was parsed last, if any, and parseFault how that went.
	parsed     *string
	parseFault error
	// seen is the text at the last read, and seenAt when it was first read so.
	seen   string
	seenAt time.Time
	reads  guard
}

type fileRead struct {
	text     string
	modified time.Time
	err      error
}

func (f *folder[T]) refresh(ctx context.Context) {
	found, err := guarded(ctx, &f.lists, f.options.Timeout, f.list)
	if f.fault, f.unsettled = err, false; err != nil {
		return
	}
	names := found.files
	// What cannot be listed may well have the files that it had.
	for name := range f.files {
		if found.faults[path.Dir(name)] != nil {
			names = append(names, name)
		}
	}
	files, reads := make(map[string]*folderFile[T], len(names)), make([]fileRead, len(names))
	var reading sync.WaitGroup
	for i, name := range names {
		file := f.files[name]
		if file == nil {
			file = &folderFile[T]{}
		}
		files[name] = file
		reading.Go(func() {
			read, err := guarded(ctx, &file.reads, f.options.Timeout, func() (fileRead, error) { return f.read(name) })
			reads[i], reads[i].err = read, err
		})
	}
	reading.Wait()

	room := maxFolderSize
	for i, name := range names {
		read := reads[i]
		if errors.Is(read.err, fs.ErrNotExist) {
			delete(files, name)
			continue
		}
		if len(read.text) > room {
			read.err = fmt.Errorf("with it, the files of %s are larger than the limit of %d bytes", f.input, maxFolderSize)
		} else {
			room -= len(read.text)
		}
		f.take(name, files[name], read)
	}
	for subdir, err := range found.faults {
		files[subdir] = &folderFile[T]{fault: err}
	}
	f.files, f.subdirs, f.listed = files, found.subdirs, true
}

// read takes anything but a regular file to be missing.
func (f *folder[T]) read(name string) (fileRead, error) {
	name = path.Join(f.dir, name)
	info, err := f.host.Stat(name)
	switch {
	case err != nil:
		return fileRead{}, err
	case !info.Mode().IsRegular():
		return fileRead{}, fs.ErrNotExist
	case info.Size() > f.maxFileSize:
		return fileRead{}, fmt.Errorf("%s is larger than the limit of %d bytes", name, f.maxFileSize)
	}
	data, err := f.host.ReadFile(name)
	if err != nil {
		return fileRead{}, err
	}
	// The time is read after the text, so that it covers a change in between.
	if info, err = f.host.Stat(name); err != nil {
		return fileRead{}, err
	}
	return fileRead{text: string(data), modified: info.ModTime()}, nil
}

// take makes a read the file's content, unless it failed or may be half of what is being written.
func (f *folder[T]) take(name string, file *folderFile[T], read fileRead) {
	if read.err != nil {
		file.fault = read.err
		return
	}
	if !f.settled(name, file, read) {
		// A new file can wait unmentioned. At the start, that would make one that the master knows look vanished.
		if file.content == nil && !f.listed {
			file.fault = errBeingWritten
		}
		return
	}
	if file.parsed == nil || *file.parsed != read.text {
		content, err := f.parse(f.inputOf(name), []byte(read.text))
		if file.parsed, file.parseFault = &read.text, err; err == nil {
			file.content = &content
		}
	}
	file.fault = file.parseFault
}

func (f *folder[T]) settled(name string, file *folderFile[T], read fileRead) bool {
	if f.writing == nil {
		return true
	}
	now := f.options.Now()
	if file.seenAt.IsZero() || read.text != file.seen {
		file.seen, file.seenAt = read.text, now
	}
	if f.writing(f.host.Locate(path.Join(f.dir, name))) {
		return false
	}
	// A file that is written again and again settles once two reads agree.
	settled := now.Sub(read.modified).Abs() >= settleTime || now.Sub(file.seenAt) >= settleTime
	f.unsettled = f.unsettled || !settled
	return settled
}

// addFaults records what cannot be read, and when to look again at what has not settled.
func (f *folder[T]) addFaults(result *Result) {
	result.addFault(f.input, f.fault, f.listed)
	for name, file := range f.files {
		result.addFault(f.inputOf(name), file.fault, file.content != nil)
	}
	if f.unsettled {
		result.revisitBy(f.options.Now().Add(settleTime))
	}
}

func (f *folder[T]) inputOf(name string) string { return f.input + "/" + validText(name) }

// contents yields the input and the last good content of each file, in the order of their names.
func (f *folder[T]) contents(yield func(string, *T) bool) {
	for _, name := range f.names() {
		if content := f.files[name].content; content != nil && !yield(f.inputOf(name), content) {
			return
		}
	}
}
