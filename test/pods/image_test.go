package pods

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

const imageSizeLimit = 20_000_000

func TestImageIsSmallAndBare(t *testing.T) {
	e := shared.Use(t)
	archive := readOCIArchive(e, e.ImageArchive())
	var index struct{ Manifests []ociDescriptor }
	e.Must(json.Unmarshal(archive["index.json"], &index))
	var manifest struct {
		Config ociDescriptor
		Layers []ociDescriptor
	}
	e.Must(json.Unmarshal(archive.blob(index.Manifests[0]), &manifest))

	size, files := 0, map[string]string{}
	for _, layer := range manifest.Layers {
		size += len(archive.blob(layer))
		content, err := gzip.NewReader(bytes.NewReader(archive.blob(layer)))
		e.Must(err)
		walkTar(e, content, func(header *tar.Header, _ io.Reader) {
			files[header.Name] = strings.TrimSpace(fmt.Sprint(header.FileInfo().Mode(), " ", header.Linkname))
		})
	}
	t.Logf("%.1f MB compressed", float64(size)/1e6)
	if size > imageSizeLimit {
		t.Errorf("the layers have %d bytes, want at most %d", size, imageSizeLimit)
	}
	const link = "Lrwxrwxrwx holdfast"
	if diff := cmp.Diff(map[string]string{
		"usr/": "drwxr-xr-x", "usr/bin/": "drwxr-xr-x", "usr/bin/holdfast": "-rwxr-xr-x",
		"usr/bin/nfd-worker": link, "usr/bin/nfd-master": link, "usr/bin/nfd-gc": link, "usr/bin/nfd-topology-updater": link,
		"usr/bin/nfd": link, "usr/bin/kubectl-nfd": link,
		"etc/": "drwxr-xr-x", "etc/ssl/": "drwxr-xr-x", "etc/ssl/certs/": "drwxr-xr-x", "etc/ssl/certs/ca-certificates.crt": "-rw-r--r--",
	}, files); diff != "" {
		t.Errorf("files (-want +got):\n%s", diff)
	}

	var image struct {
		Config struct {
			User   string
			Labels map[string]string
		}
	}
	e.Must(json.Unmarshal(archive.blob(manifest.Config), &image))
	if image.Config.User != "65534:65534" {
		t.Errorf("the user is %q", image.Config.User)
	}
	if got := image.Config.Labels["org.opencontainers.image.version"]; got != cluster.ImageVersion {
		t.Errorf("the version label is %q", got)
	}
}

func TestImageAnswersToEveryName(t *testing.T) {
	e := shared.Use(t)
	// With no command, the entry point runs.
	commands := map[string][]string{
		"holdfast": nil, "nfd-worker": {"nfd-worker"}, "nfd-master": {"nfd-master"}, "nfd-gc": {"/usr/bin/nfd-gc"},
		"nfd-topology-updater": {"nfd-topology-updater"},
	}
	for name, command := range commands {
		e.CreatePod(name, nil, func(pod *corev1.Pod) {
			pod.Spec.RestartPolicy = corev1.RestartPolicyNever
			pod.Spec.Containers = []corev1.Container{{
				Name: "main", Image: e.Image(), Command: command, Args: []string{"-version"},
				SecurityContext: &corev1.SecurityContext{RunAsNonRoot: new(true), ReadOnlyRootFilesystem: new(true)},
			}}
		})
	}
	for name := range commands {
		e.Eventually("pod "+name+" to succeed", func() error {
			pod, err := e.Client.CoreV1().Pods(e.Namespace).Get(e.Ctx, name, metav1.GetOptions{})
			if err == nil && pod.Status.Phase != corev1.PodSucceeded {
				return fmt.Errorf("it is %s", pod.Status.Phase)
			}
			return err
		})
		if got, want := e.PodLog(e.Namespace, name), name+" "+cluster.ImageVersion+"\n"; got != want {
			t.Errorf("%s printed %q, want %q", name, got, want)
		}
	}
}

type ociDescriptor struct{ Digest string }

// ociArchive holds the content of each file.
type ociArchive map[string][]byte

func (a ociArchive) blob(descriptor ociDescriptor) []byte {
	return a["blobs/"+strings.Replace(descriptor.Digest, ":", "/", 1)]
}

func readOCIArchive(e *cluster.Env, path string) ociArchive {
	file, err := os.Open(path)
	e.Must(err)
	defer file.Close()
	archive := ociArchive{}
	walkTar(e, file, func(header *tar.Header, content io.Reader) {
		archive[header.Name], err = io.ReadAll(content)
		e.Must(err)
	})
	return archive
}

func walkTar(e *cluster.Env, archive io.Reader, visit func(*tar.Header, io.Reader)) {
	for entries := tar.NewReader(archive); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		e.Must(err)
		visit(header, entries)
	}
}
