package sandbox

import (
	"errors"
	"os"
	"path/filepath"
)

// Cgroups returns the directories of a top-level cgroup: one under cgroup v2, or one for each v1 hierarchy.
func Cgroups(name string) []string {
	v2, _ := filepath.Glob(filepath.Join("/sys/fs/cgroup", name))
	v1, _ := filepath.Glob(filepath.Join("/sys/fs/cgroup/*", name))
	return append(v2, v1...)
}

// RemoveCgroups removes a top-level cgroup and those below it, which no namespace takes with it.
// It fails while they have processes.
func RemoveCgroups(name string) (err error) {
	for _, dir := range Cgroups(name) {
		err = errors.Join(err, removeCgroup(dir))
	}
	return err
}

func removeCgroup(dir string) error {
	entries, _ := os.ReadDir(dir) // Remove reports what is wrong.
	for _, entry := range entries {
		if entry.IsDir() {
			if err := removeCgroup(filepath.Join(dir, entry.Name())); err != nil {
				return err
			}
		}
	}
	// Some hierarchies have several names.
	if err := os.Remove(dir); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}
