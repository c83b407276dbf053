package notice

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func writeHalf(t *testing.T, path string) *os.File {
	t.Helper()
	file, err := os.Create(path)
	must(t, err)
	t.Cleanup(func() { _ = file.Close() })
	_, err = file.WriteString("half")
	must(t, err)
	return file
}

func TestWritingLastsUntilTheClose(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ before, path, meanwhile string }{
		"new":       {":", "d/f", ":"},
		"rewritten": {"echo 1 >d/f", "d/f", "cat d/f d/f; chmod 600 d/f"},
		"linked":    {"echo 1 >g; ln -s ../g d/f", "g", ":"},
		"renamed":   {":", "d/tmp", "mv d/tmp d/f"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root := t.TempDir()
			shell(t, root, "mkdir d; "+tc.before)
			f, c := watch(t, filepath.Join(root, "d"))
			writer := writeHalf(t, filepath.Join(root, tc.path))
			shell(t, root, tc.meanwhile)
			if !f.Writing("f") {
				t.Error("not being written right after the write")
			}
			c.await(t, "the first half")
			for !c.quiet() {
				t.Log("a further call")
			}
			if !f.Writing("f") {
				t.Error("not being written during the pause")
			}
			must(t, writer.Close())
			// A child that a parallel test has just forked shares the descriptor for a moment.
			c.await(t, "the close")
			if f.Writing("f") {
				t.Error("still being written after the close")
			}
		})
	}
}

func TestChangeWithoutACloseEndsSoon(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(string) error{
		"truncate": func(path string) error { return os.Truncate(path, 0) },
		"touch":    func(path string) error { return os.Chtimes(path, time.Time{}, time.Now()) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			shell(t, dir, "echo 1 >f")
			f, c := watch(t, dir)
			must(t, change(filepath.Join(dir, "f")))
			for c.await(t, name); f.Writing("f"); {
				c.await(t, "Writing was true")
			}
		})
	}
}

func TestCloseBetweenReadAndQuestion(t *testing.T) {
	dir := t.TempDir()
	f, c := watch(t, dir)
	writer := writeHalf(t, filepath.Join(dir, "f"))
	if !f.Writing("f") {
		t.Fatal("not being written")
	}
	_, err := os.ReadFile(writer.Name())
	must(t, err)
	must(t, writer.Close())
	c.await(t, "the close")
	if !f.Writing("f") {
		t.Error("a half-read file passed as whole")
	}
	c.await(t, "the refused read")
	if f.Writing("f") {
		t.Error("refused twice")
	}
}

func TestRacingReaderNeverAcceptsHalf(t *testing.T) {
	dir := t.TempDir()
	path, done := filepath.Join(dir, "f"), make(chan struct{})
	must(t, os.WriteFile(path, []byte("whole"), 0o600))
	f, _ := watch(t, dir)
	go func() {
		defer close(done)
		for range 500 {
			if err := os.WriteFile(path, []byte("whole"), 0o600); err != nil {
				t.Error(err)
			}
			time.Sleep(50 * time.Microsecond)
		}
	}()
	defer func() { <-done }()
	for {
		data, err := os.ReadFile(path)
		must(t, err)
		if !f.Writing("f") && string(data) != "whole" {
			t.Fatalf("accepted %q", data)
		}
		select {
		case <-done:
			return
		default:
		}
	}
}

func TestSilentWriterCountsAsDone(t *testing.T) {
	for name, masks := range map[string][]uint32{
		"open first":     {unix.IN_OPEN, unix.IN_MODIFY},
		"truncate first": {unix.IN_MODIFY, unix.IN_OPEN},
	} {
		w, at, now := writers{files: map[place]*activity{}}, place{1, "f"}, time.Now()
		for _, mask := range masks {
			w.record(event{place: at, mask: mask}, now)
		}
		end, never := now.Add(30*time.Second), now.Add(time.Hour)
		if expired, next := w.expire(end.Add(-time.Second), never); expired || !next.Equal(end) {
			t.Errorf("%s: after 29 s: expired %t, next look after %v", name, expired, next.Sub(now))
		}
		if expired, _ := w.expire(end, never); !expired || w.files[at].unfinished() {
			t.Errorf("%s: still being written after 30 s", name)
		}
	}
}

func TestTornReads(t *testing.T) {
	masks := map[rune]uint32{'o': unix.IN_OPEN, 'm': unix.IN_MODIFY, 'r': unix.IN_CLOSE_NOWRITE, 'w': unix.IN_CLOSE_WRITE}
	for events, want := range map[string]bool{
		"omwor":   false, // one after the other
		"omorw":   true,  // a read during the write
		"oomwr":   true,  // a write during the read
		"omwr":    true,  // the same, with the opens merged
		"oormw":   true,  // the write's event came late
		"oomwoor": true,  // the next writer has arrived
	} {
		w, at := writers{files: map[place]*activity{}}, place{1, "f"}
		for _, letter := range events {
			w.record(event{place: at, mask: masks[letter]}, time.Now())
		}
		if got := w.files[at].torn; got != want {
			t.Errorf("%s: torn is %t", events, got)
		}
	}
}

func FuzzParseEvents(f *testing.F) {
	f.Add([]byte("\x01\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00\x04\x00\x00\x00f\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		size := 0
		for _, e := range parseEvents(data) {
			size += unix.SizeofInotifyEvent + len(e.name)
		}
		if size > len(data) {
			t.Errorf("%d bytes of events out of %d", size, len(data))
		}
	})
}
