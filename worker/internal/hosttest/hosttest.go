// Package hosttest builds small hosts for tests.
package hosttest

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdfast-k8s/holdfast/worker/internal/detect"
	"github.com/holdfast-k8s/holdfast/worker/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/worker/internal/source"
)

// Files maps paths to contents. A path that ends in "/" is a directory, and "-> target" is a symbolic link.
type Files map[string]string

// Broken is the content of a file that cannot be read, even by root.
const Broken = "-> /loop"

// New returns the root of a host that has its mounts and these files.
func New(t testing.TB, files Files) string {
	t.Helper()
	root := t.TempDir()
	Write(t, root, Files{"sys/devices/": "", "proc/sys/": "", "etc/": "", "loop": "-> loop"})
	Write(t, root, files)
	return root
}

// Write adds or replaces files.
func Write(t testing.TB, root string, files Files) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(root, name)
		if strings.HasSuffix(name, "/") {
			check(t, os.MkdirAll(path, 0o755))
			continue
		}
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		Remove(t, root, name)
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			check(t, os.Symlink(target, path))
		} else {
			check(t, os.WriteFile(path, []byte(content), 0o644))
		}
	}
}

// Remove deletes a file or a tree.
func Remove(t testing.TB, root, name string) {
	t.Helper()
	check(t, os.RemoveAll(filepath.Join(root, name)))
}

// Detector returns a detector of one source.
func Detector(t testing.TB, root string, s source.Source) *detect.Detector {
	t.Helper()
	host, err := hostfs.New(root)
	check(t, err)
	only := []string{s.Name}
	return detect.New(host, []source.Source{s}, detect.Options{FeatureSources: only, LabelSources: only})
}

// Labels returns the labels of a result without their prefix.
func Labels(result detect.Result) map[string]string {
	labels := map[string]string{}
	for key, value := range result.Spec.Labels {
		_, name, _ := strings.Cut(key, "/")
		labels[name] = value
	}
	return labels
}

// Instances returns the attributes of each instance of a feature, or nil if the result lacks the feature.
func Instances(result detect.Result, feature string) []map[string]string {
	set, found := result.Spec.Features.Instances[feature]
	if !found {
		return nil
	}
	instances := []map[string]string{}
	for _, instance := range set.Elements {
		instances = append(instances, instance.Attributes)
	}
	return instances
}

// Faults returns the unknown and the stale features with their causes.
func Faults(result detect.Result) map[string]string {
	faults := maps.Clone(result.Provenance.Unknown)
	maps.Copy(faults, result.Provenance.Stale)
	return faults
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
