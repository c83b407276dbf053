package notice

import (
	"bytes"
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// This package uses inotify directly. fsnotify keeps open and close-after-write
// events unexported, and reads the queue in a goroutine of its own, so a caller
// can neither tell that a writer is done nor catch up with the kernel.

const (
	nameEvents  = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE
	selfEvents  = unix.IN_DELETE_SELF | unix.IN_MOVE_SELF | unix.IN_UNMOUNT | unix.IN_IGNORED
	readEvents  = unix.IN_OPEN | unix.IN_CLOSE_NOWRITE
	writeEvents = unix.IN_MODIFY | unix.IN_CLOSE_WRITE

	pathMask    = nameEvents | unix.IN_ATTRIB | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF
	contentMask = pathMask | readEvents | writeEvents
)

// place is a name in a watched directory or, without a name, the watched thing itself.
type place struct {
	watch int
	name  string
}

type event struct {
	place
	mask, cookie uint32
}

func (e event) is(mask uint32) bool { return e.mask&mask != 0 }

// queued is the number of bytes that wait in an inotify queue.
func queued(fd int) (int, error) {
	n, err := unix.IoctlGetUint32(fd, unix.TIOCINQ)
	return int(n), err
}

// readQueue takes the events that are queued now, and so ends even in a flood.
func readQueue(fd int) ([]event, error) {
	size, err := queued(fd)
	if err != nil || size == 0 {
		return nil, err
	}
	data := make([]byte, size)
	if size, err = unix.Read(fd, data); err != nil {
		return nil, err
	}
	return parseEvents(data[:size]), nil
}

func parseEvents(data []byte) []event {
	var events []event
	for len(data) >= unix.SizeofInotifyEvent {
		header, rest := data[:unix.SizeofInotifyEvent], data[unix.SizeofInotifyEvent:]
		size := binary.NativeEndian.Uint32(header[12:])
		if uint64(size) > uint64(len(rest)) {
			break
		}
		name, _, _ := bytes.Cut(rest[:size], []byte{0})
		events = append(events, event{
			place:  place{watch: int(int32(binary.NativeEndian.Uint32(header))), name: string(name)},
			mask:   binary.NativeEndian.Uint32(header[4:]),
			cookie: binary.NativeEndian.Uint32(header[8:]),
		})
		data = rest[size:]
	}
	return events
}
