package release

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const checkout = "../.."

// trackedFiles lists those that are still in the working tree. Looking at each also tells go test's
// cache that the result depends on them, which it cannot see of a child process.
func trackedFiles(t *testing.T) []string {
	t.Helper()
	if _, err := os.Stat(filepath.Join(checkout, ".git")); err != nil {
		t.Skipf("releases are made from a git checkout: %v", err)
	}
	return slices.DeleteFunc(strings.Split(run(t, checkout, nil, "git", "ls-files", "-z"), "\x00"), func(name string) bool {
		_, err := os.Stat(filepath.Join(checkout, name))
		return name == "" || err != nil
	})
}
