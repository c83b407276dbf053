package cluster

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"strings"
	"sync"

	"github.com/holdfast-k8s/holdfast/test/internal/child"
)

// images remembers what has been built and loaded in this run.
type images struct {
	buildOnce sync.Once
	buildErr  error
	loaded    sync.Map // Names by archive.
}

func (e *Env) images() *images {
	e.t.Helper()
	if !e.hasRealNode() {
		e.t.Fatalf("images need a cluster from MainWithKubelet")
	}
	return &e.real.images
}

// LoadImage gives RealNode the image in an OCI or docker archive, once per run, and returns its name.
// An image that has no name gets one.
func (e *Env) LoadImage(archive string) string {
	e.t.Helper()
	if name, found := e.images().loaded.Load(archive); found {
		return name.(string)
	}
	name, err := importImage(e.Ctx, archive)
	e.Must(err)
	e.images().loaded.Store(archive, name)
	return name
}

// TagImage gives a loaded image another "repository:tag" for the rest of the run.
func (e *Env) TagImage(from, to string) {
	e.t.Helper()
	e.images()
	_, err := ctr(e.Ctx, "images", "tag", "--force", qualified(from), qualified(to))
	e.Must(err)
}

func importImage(ctx context.Context, archive string) (string, error) {
	name, err := nameInArchive(archive)
	if err != nil {
		return "", fmt.Errorf("read %s: %w", archive, err)
	}
	args := []string{"images", "import"}
	// An OCI archive may give a bare tag. One that has a name must not get it for its index too:
	// the image would replace the index, which containerd may then collect in the middle of the import.
	if !strings.Contains(name, ":") {
		name = fmt.Sprintf("holdfast.invalid/unnamed:%.6x", sha256.Sum256([]byte(archive)))
		args = append(args, "--index-name="+name)
	}
	_, err = ctr(ctx, append(args, archive)...)
	return name, err
}

// nameInArchive returns the name of the first image, or "" if it has none.
func nameInArchive(archive string) (name string, err error) {
	file, err := os.Open(archive)
	if err != nil {
		return "", err
	}
	defer file.Close()
	for entries := tar.NewReader(file); ; {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return name, nil
		} else if err != nil {
			return "", err
		}
		switch path.Clean(entry.Name) {
		case "manifest.json":
			var manifest []struct{ RepoTags []string }
			if json.NewDecoder(entries).Decode(&manifest) == nil && len(manifest) > 0 && len(manifest[0].RepoTags) > 0 {
				return manifest[0].RepoTags[0], nil
			}
		case "index.json":
			var index struct {
				Manifests []struct{ Annotations map[string]string }
			}
			if json.NewDecoder(entries).Decode(&index) == nil && len(index.Manifests) > 0 {
				name = index.Manifests[0].Annotations["org.opencontainers.image.ref.name"]
			}
		}
	}
}

// qualified completes a short name as the kubelet's runtime does. ctr takes names literally.
func qualified(name string) string {
	host, _, hasSlash := strings.Cut(name, "/")
	switch {
	case !hasSlash:
		return "docker.io/library/" + name
	case host != "localhost" && !strings.ContainsAny(host, ".:"):
		return "docker.io/" + name
	}
	return name
}

func ctr(ctx context.Context, args ...string) (string, error) {
	return child.Output(ctx, exec.Command("ctr", append([]string{"--address=" + containerdSocket, "--namespace=k8s.io"}, args...)...))
}
