package notice

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

const patience = 15 * time.Second

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type calls chan struct{}

func (c calls) await(t *testing.T, after string) {
	t.Helper()
	select {
	case <-c:
	case <-time.After(patience):
		t.Fatalf("no call after %s", after)
	}
}

// quiet reports whether a call that was due would have come by now, and has not.
func (c calls) quiet() bool {
	select {
	case <-c:
		return false
	case <-time.After(2 * Settle):
		return true
	}
}

func watch(t *testing.T, dir string) (*Folder, calls) {
	t.Helper()
	c := make(calls, 1000)
	f, err := WatchFolder(t.Context(), dir, func() { c <- struct{}{} })
	must(t, err)
	return f, c
}

func shell(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", script, err, out)
	}
}

func TestEachChangeIsNoticed(t *testing.T) {
	t.Parallel()
	const plain, edit = "mkdir -p a/d; echo 1 >a/d/f", "echo 2 >a/d/f"
	// The first step comes before the watch on a/d.
	for name, steps := range map[string][]string{
		"files":       {plain, edit, "chmod 600 a/d/f", "mv a/d/f a/d/g", "rm a/d/g"},
		"late":        {":", "mkdir a", "mkdir a/d", edit},
		"re-created":  {plain, "rm -r a", plain, edit},
		"renamed":     {plain, "mv a/d a/e", "mv a/e a/d", edit},
		"new parent":  {plain, "mkdir -p b/d; mv a old; mv b a", edit},
		"file first":  {"touch a", "rm a; " + plain, edit},
		"linked path": {"mkdir -p b/d c/d; ln -s b a", edit, "ln -sfn c a", edit},
		"hard link":   {plain + "; ln a/d/f g", "echo 2 >g"},
		"link loop":   {"mkdir -p a/d; ln -s f a/d/f", "rm a/d/f"},
		"linked file": {
			`mkdir -p a/d; ln -s ../../x/g a/d/f; ln -s "$PWD/h" a/d/h`,
			"mkdir x; echo 1 >x/g", "echo 2 >x/g", "echo 3 >n; mv n x/g", "chmod 600 x/g", "echo 1 >h",
		},
		"ConfigMap": {
			"mkdir -p a/d/..1; cd a/d; echo 1 >..1/f; ln -s ..1 ..data; ln -s ..data/f f",
			"cd a/d; mkdir ..2; echo 2 >..2/f; ln -s ..2 ..tmp", "cd a/d; mv -T ..tmp ..data", "rm -r a/d/..1", edit,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root := t.TempDir()
			shell(t, root, steps[0])
			_, c := watch(t, filepath.Join(root, "a/d"))
			for _, step := range steps[1:] {
				shell(t, root, step)
				c.await(t, step)
			}
		})
	}
}

func TestReadsAndNeighboursCauseNoCall(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	shell(t, root, "mkdir d; echo 1 >d/f; : >d/empty; echo 1 >g; ln -s ../g d/link")
	f, c := watch(t, filepath.Join(root, "d"))
	shell(t, root, "ls -l d; cat d/*; echo 1 >other; mkdir e")
	for _, name := range []string{"f", "empty", "link", "missing"} {
		if f.Writing(name) {
			t.Errorf("%s counts as being written", name)
		}
	}
	if !c.quiet() {
		t.Error("changed was called")
	}
}

func TestBusyFileDoesNotHoldBackCalls(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	_, c := watch(t, dir)
	for deadline := time.Now().Add(patience); len(c) < 2; time.Sleep(Settle / 25) {
		must(t, os.WriteFile(filepath.Join(dir, "busy"), []byte("x"), 0o600))
		if time.Now().After(deadline) {
			t.Fatal("no calls while a file keeps changing")
		}
	}
}

func TestNoCallAfterTheEnd(t *testing.T) {
	t.Parallel()
	dir, c := t.TempDir(), make(calls, 10)
	ctx, cancel := context.WithCancel(t.Context())
	f, err := WatchFolder(ctx, dir, func() { c <- struct{}{} })
	cancel()
	must(t, err)
	shell(t, dir, "echo 1 >f")
	if !c.quiet() || f.Writing("f") {
		t.Error("the watch outlived its context")
	}
}

func TestOverflow(t *testing.T) {
	t.Parallel()
	setting, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	must(t, err)
	limit, err := strconv.Atoi(strings.TrimSpace(string(setting)))
	must(t, err)
	if limit > 1<<20 {
		t.Skipf("a queue of %d events takes too long to fill", limit)
	}
	root := t.TempDir()
	shell(t, root, "mkdir d; echo 1 >d/f")
	f, c := watch(t, filepath.Join(root, "d"))
	var writer *os.File
	func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		for range limit / 2 {
			_, err := os.ReadFile(filepath.Join(root, "d/f"))
			must(t, err)
		}
		shell(t, root, "mv d old; mkdir d")
		writer = writeHalf(t, filepath.Join(root, "d/f"))
	}()
	c.await(t, "the overflow")
	if !c.quiet() || !f.Writing("f") {
		t.Error("a writer whose events were lost counts as done")
	}
	must(t, writer.Close())
	c.await(t, "a close in the new folder")
	if f.Writing("f") {
		t.Error("still being written after the close")
	}
}
