package notice

import (
	"time"

	"golang.org/x/sys/unix"
)

const (
	// longestSilence is how long a writer may pause before it counts as done.
	longestSilence = 30 * time.Second
	// unopenedSilence replaces it when nobody is known to have the file open, as after
	// truncate(2). It is not zero, as older kernels report O_TRUNC before the open.
	unopenedSilence = 500 * time.Millisecond
)

// activity is what is going on with one file.
type activity struct {
	opens    int       // two opens in the same instant can arrive as one
	written  bool      // since the latest open
	modified time.Time // of the last write that no close has followed
	unsure   bool      // events were lost, so opens may be too low
	read     bool      // since Writing was last asked
	torn     bool      // that read may have overlapped a write
}

func (a *activity) unfinished() bool { return !a.modified.IsZero() }

func (a *activity) deadline() time.Time {
	if a.opens > 0 || a.unsure {
		return a.modified.Add(longestSilence)
	}
	return a.modified.Add(unopenedSilence)
}

// writers works out from events which files are half-written.
type writers struct {
	files  map[place]*activity
	moving *activity // between the two halves of a rename
	cookie uint32
}

func (w *writers) record(e event, now time.Time) {
	if e.name == "" || e.is(unix.IN_ISDIR) {
		return
	}
	if e.is(nameEvents) {
		w.rename(e)
		return
	}
	a := w.at(e.place)
	switch {
	case e.is(unix.IN_OPEN):
		a.opens++
		a.written = false
	case e.is(unix.IN_MODIFY):
		// A write is visible before its event is queued, so an earlier read may have seen it.
		a.modified, a.written, a.torn = now, true, a.torn || a.read
	case e.is(unix.IN_CLOSE_NOWRITE):
		a.opens = max(a.opens-1, 0)
		a.read, a.torn = true, a.torn || a.written || a.unfinished()
	case e.is(unix.IN_CLOSE_WRITE):
		a.opens = max(a.opens-1, 0)
		a.torn = a.torn || a.unfinished() && a.opens > 0
		a.modified, a.unsure = time.Time{}, false
	}
}

// rename handles a name that now stands for another file, or for none.
func (w *writers) rename(e event) {
	if e.is(unix.IN_MOVED_FROM) {
		w.moving, w.cookie = w.files[e.place], e.cookie
	}
	delete(w.files, e.place)
	if e.is(unix.IN_MOVED_TO) && w.moving != nil && w.cookie == e.cookie {
		w.files[e.place], w.moving = w.moving, nil
	}
}

func (w *writers) at(p place) *activity {
	if w.files[p] == nil {
		w.files[p] = &activity{}
	}
	return w.files[p]
}

// expire gives up on silent writers, and brings next forward to when it may do so again.
func (w *writers) expire(now, next time.Time) (expired bool, _ time.Time) {
	for p, a := range w.files {
		switch deadline := a.deadline(); {
		case !a.unfinished():
		case !deadline.After(now):
			*a, expired = activity{opens: a.opens}, true
		case deadline.Before(next):
			next = deadline
		}
		if *a == (activity{}) {
			delete(w.files, p)
		}
	}
	return expired, next
}
