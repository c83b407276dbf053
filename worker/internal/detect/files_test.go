package detect_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/klog/v2"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/internal/hosttest"
	"github.com/holdfast-k8s/holdfast/worker/internal/detect"
	"github.com/holdfast-k8s/holdfast/worker/internal/detecttest"
	"github.com/holdfast-k8s/holdfast/worker/internal/source/local"
)

// filesHost is a host with only the local source, and a clock that the test moves.
type filesHost struct {
	t    *testing.T
	root string
	now  time.Time
	*detect.Detector
}

func newFilesHost(t *testing.T, files hosttest.Files) *filesHost {
	h := &filesHost{t: t, root: hosttest.New(t, nil), now: time.Now()}
	h.write(files)
	h.restart()
	return h
}

func (h *filesHost) restart() {
	host, err := hostfs.New(h.root)
	if err != nil {
		h.t.Fatal(err)
	}
	sources := []string{"local"}
	h.Detector = detect.New(host, nil, detect.Options{FeatureSources: sources, LabelSources: sources, Now: func() time.Time { return h.now }})
}

func (h *filesHost) write(files hosttest.Files) {
	for name, content := range files {
		hosttest.Write(h.t, h.root, hosttest.Files{local.Folder[1:] + "/" + name: content})
	}
}

// expect makes a pass, and checks its labels and the inputs that are stale or unknown.
func (h *filesHost) expect(labels, faults string) detect.Result {
	h.t.Helper()
	got := h.PassFiles(klog.NewContext(h.t.Context(), klog.Logger{}))
	want := map[string]string{}
	for pair := range strings.FieldsSeq(labels) {
		key, value, _ := strings.Cut(pair, "=")
		want[key] = value
	}
	if !maps.Equal(got.Spec.Labels, want) {
		h.t.Fatalf("got %v, want %v", got.Spec.Labels, want)
	}
	if text := fmt.Sprint("stale ", got.Provenance.Stale, " unknown ", got.Provenance.Unknown); faults == "" && len(detecttest.Faults(got)) > 0 || !strings.Contains(text, faults) {
		h.t.Fatalf("got %s, want %q", text, faults)
	}
	return got
}

func TestEachFileIsAnInput(t *testing.T) {
	h := newFilesHost(t, hosttest.Files{
		"a": "x=a\ny=1\nbad=a b", "b": "x=b\n# +no-label\nz", "empty": "# nothing\n",
		".hidden": "hidden", "folder/file": "nested", "link": "-> .hidden", "dangling": "-> nowhere",
	})
	got := h.expect("x=b y=1 hidden=true", "")
	want := map[string][]string{"features.d/a": {"bad", "x", "y"}, "features.d/b": {"x", "z"}, "features.d/link": {"hidden"}}
	if diff := cmp.Diff(want, got.Provenance.Files); diff != "" || got.Provenance.Labels["x"] != "features.d/b" || got.Provenance.Overridden["features.d/a"]["x"] != "a" {
		t.Error(diff, got.Provenance.Labels)
	}
	if !strings.Contains(got.Dropped["bad"], `features.d/a: invalid value "a b"`) {
		t.Errorf("dropped: %v", got.Dropped)
	}
}

func TestAnUnreadableFileKeepsItsContentAcrossARestart(t *testing.T) {
	for cause, content := range map[string]string{
		"symbolic links": hosttest.Broken, "not a text file": "\x00",
		"limit of 65536 bytes": strings.Repeat("#", local.MaxFileSize+1), "the limit is 2000": strings.Repeat("a\n", 2001),
	} {
		h := newFilesHost(t, hosttest.Files{"a": "x=1", "b": "y=1"})
		h.expect("x=1 y=1", "")
		h.write(hosttest.Files{"a": content, "b": "y=2"})
		h.expect("x=1 y=2", "stale map[features.d/a:")
		earlier := h.expect("x=1 y=2", cause)
		h.restart()
		h.Seed(&earlier.Spec, earlier.Provenance)
		h.expect("x=1 y=2", "stale map[features.d/a:")
		h.restart()
		h.expect("y=2", "unknown map[features.d/a:")
	}
}

func TestAnUnreadableFolder(t *testing.T) {
	h := newFilesHost(t, hosttest.Files{"a": "x=1"})
	h.expect("x=1", "")
	hosttest.Remove(t, h.root, local.Folder[1:])
	hosttest.Write(t, h.root, hosttest.Files{local.Folder[1:]: hosttest.Broken})
	h.expect("x=1", "stale map[features.d:")
	h.restart()
	h.expect("", "unknown map[features.d:")
}

func TestTheFoldersSizeIsLimited(t *testing.T) {
	h := newFilesHost(t, nil)
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		h.write(hosttest.Files{name: name + "=1\n" + strings.Repeat("#", local.MaxFileSize-4)})
	}
	h.expect("a=1 b=1 c=1 d=1", "features.d/e:with it, the files of features.d are larger than the limit of 262144 bytes")
}

func TestExpiryIsAnEditNotAVanishedFile(t *testing.T) {
	h := newFilesHost(t, nil)
	expires := h.now.Add(time.Hour).Truncate(time.Second)
	h.write(hosttest.Files{"a": "# +expiry-time=" + expires.Format(time.RFC3339) + "\nx=1"})
	if got := h.expect("x=1", ""); !got.Revisit.Equal(expires) {
		t.Errorf("it would look again at %v", got.Revisit)
	}
	h.now = expires
	if _, listed := h.expect("", "").Provenance.Files["features.d/a"]; !listed {
		t.Error("the file is not listed")
	}
}

func TestAFileCountsOnceItHasSettled(t *testing.T) {
	h, open := newFilesHost(t, hosttest.Files{"a": "x=1"}), true
	h.WaitForWriters(func(string) bool { return open })
	h.expect("", "unknown map[features.d/a:it is being written")
	h.now, open = h.now.Add(time.Hour), false
	h.expect("x=1", "")

	open = true
	h.write(hosttest.Files{"a": "x=2", "new": "y=1"})
	h.expect("x=1", "")
	h.now, open = h.now.Add(time.Hour), false
	h.expect("x=2 y=1", "")

	// Closed, but only just.
	h.write(hosttest.Files{"a": "x=3"})
	host, _ := hostfs.New(h.root)
	info, err := host.Stat(local.Folder + "/a")
	if err != nil {
		t.Fatal(err)
	}
	h.now = info.ModTime()
	h.write(hosttest.Files{"new": "-> nowhere"})
	h.now = h.expect("x=2", "").Revisit
	h.expect("x=3", "")
}
