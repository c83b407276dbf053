package sandbox

import (
	"errors"
	"os"
	"path/filepath"
)

// hierarchies returns the one root of cgroup v2, or all those of v1.
func hierarchies() (roots []string) {
	files, _ := filepath.Glob("/sys/fs/cgroup/cgroup.procs")
	if len(files) == 0 {
		files, _ = filepath.Glob("/sys/fs/cgroup/*/cgroup.procs")
	}
	for _, file := range files {
		roots = append(roots, filepath.Dir(file))
	}
	return roots
}

// MakeCgroups creates a top-level cgroup.
func MakeCgroups(name string) (err error) {
	for _, root := range hierarchies() {
		err = errors.Join(err, os.MkdirAll(filepath.Join(root, name), 0o755))
	}
	return err
}

// RemoveCgroups removes a top-level cgroup and those below it, which no namespace takes with it.
// It fails while they have processes.
func RemoveCgroups(name string) (err error) {
	for _, root := range hierarchies() {
		err = errors.Join(err, removeCgroup(filepath.Join(root, name)))
	}
	return err
}

func removeCgroup(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if entry.IsDir() {
			if err := removeCgroup(filepath.Join(dir, entry.Name())); err != nil {
				return err
			}
		}
	}
	return os.Remove(dir)
}
