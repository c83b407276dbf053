// Package hosttest builds small hosts for tests.
package hosttest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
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

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
