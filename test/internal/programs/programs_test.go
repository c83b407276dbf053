package programs

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// release serves programs whose content is their name.
type release struct {
	requests atomic.Int32
	fault    atomic.Value
}

func (r *release) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.requests.Add(1)
	dir, file := path.Split(request.URL.Path)
	name, isChecksum := strings.CutSuffix(file, ".sha256")
	switch {
	case dir != "/v"+KubernetesVersion+"/bin/"+runtime.GOOS+"/"+runtime.GOARCH+"/", r.fault.Load() == "missing":
		http.NotFound(w, request)
	case isChecksum:
		fmt.Fprintf(w, "%x\n", sha256.Sum256([]byte(name)))
	case r.fault.Load() == "damaged":
		fmt.Fprint(w, "something else")
	default:
		fmt.Fprint(w, name)
	}
}

// newStore also makes PATH a directory with only the given shell scripts.
func newStore(t *testing.T, scripts map[string]string) (Store, *release) {
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	for name, script := range scripts {
		if err := os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	r := &release{}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	return Store{Dir: t.TempDir(), ReleaseURL: server.URL, Logf: t.Logf}, r
}

func TestParallelRunsDownloadOnce(t *testing.T) {
	store, release := newStore(t, map[string]string{APIServer: ""})
	var runs sync.WaitGroup
	for range 4 {
		runs.Go(func() {
			paths, err := store.Kubernetes(t.Context())
			if err != nil {
				t.Error(err)
			}
			for _, name := range kubernetesPrograms() {
				content, _ := os.ReadFile(paths[name])
				if info, err := os.Stat(paths[name]); err != nil || info.Mode()&0o100 == 0 || string(content) != name {
					t.Errorf("%s is not the program: %q, %v", paths[name], content, err)
				}
			}
		})
	}
	runs.Wait()
	if got := release.requests.Load(); got != 6 {
		t.Errorf("%d requests, want 3 programs and 3 checksums", got)
	}
}

func TestFailedDownloadIsNotCached(t *testing.T) {
	for fault, want := range map[string]string{"damaged": "published checksum", "missing": "404"} {
		t.Run(fault, func(t *testing.T) {
			store, release := newStore(t, nil)
			release.fault.Store(fault)
			if _, err := store.Kubernetes(t.Context()); !strings.Contains(fmt.Sprint(err), want) {
				t.Fatalf("got %v, want %q", err, want)
			}
			release.fault.Store("")
			paths, err := store.Kubernetes(t.Context())
			if content, _ := os.ReadFile(paths[APIServer]); err != nil || string(content) != APIServer {
				t.Errorf("the second try gave %q, %v", content, err)
			}
		})
	}
}

func TestPathComesFirst(t *testing.T) {
	store, release := newStore(t, map[string]string{APIServer: "", ControllerManager: "", Scheduler: "", "micromamba": "exit 1"})
	paths, err := store.Kubernetes(t.Context())
	if err != nil || filepath.Dir(paths[Scheduler]) != os.Getenv("PATH") || release.requests.Load() > 0 {
		t.Errorf("got %v, %v", paths, err)
	}
}

func TestCondaComesBeforeTheRelease(t *testing.T) {
	for _, conda := range []string{"micromamba", "conda"} {
		store, release := newStore(t, map[string]string{conda: `echo "$@"; exit 1`})
		_, err := store.Kubernetes(t.Context())
		want := "--override-channels --channel conda-forge kubernetes-server=" + KubernetesVersion + "\n"
		if !strings.Contains(fmt.Sprint(err), want) || release.requests.Load() > 0 {
			t.Errorf("%s: got %v, want its output %q", conda, err, want)
		}
	}
}
