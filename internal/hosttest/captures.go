package hosttest

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// CaptureFile returns the path of a file among the captures of real machines, which lie beside the checkout.
// It skips the test if the file is not there.
func CaptureFile(t testing.TB, name string) string {
	t.Helper()
	module, err := exec.Command("go", "env", "GOMOD").Output()
	check(t, err)
	path := filepath.Join(filepath.Dir(string(module)), "../shared/hosts", name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("needs the captures of real machines: %v", err)
	}
	return path
}

// Capture unpacks a capture, and returns its root.
func Capture(t testing.TB, name string) string {
	t.Helper()
	root := t.TempDir()
	if output, err := exec.Command("tar", "-xzf", CaptureFile(t, name+".tar.gz"), "-C", root).CombinedOutput(); err != nil {
		t.Fatalf("unpacking %s: %v\n%s", name, err, output)
	}
	return root
}
